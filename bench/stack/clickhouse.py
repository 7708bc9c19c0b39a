"""Debian's ClickHouse, with its HTTP interface alone."""

import contextlib
import urllib.error
import urllib.request
from pathlib import Path
from xml.sax.saxutils import escape

from .service import TIMEOUT_S, Service, StackError, free_port

# `default` has no password. The user `phpapm` has the one that was given.
CONFIG = """<yandex>
    <logger><level>warning</level><console>1</console></logger>
    <listen_host>{host}</listen_host>
    <http_port>{port}</http_port>
    <path>{folder}/data/</path>
    <tmp_path>{folder}/tmp/</tmp_path>
    <users_config>{folder}/config.xml</users_config>
    <mark_cache_size>268435456</mark_cache_size>
    <timezone>UTC</timezone>
    <keep_alive_timeout>1</keep_alive_timeout>
    <profiles><default><background_pool_size>4</background_pool_size></default></profiles>
    <quotas><default/></quotas>
    <users>
        <default><password/>{access}</default>
        <phpapm><password>{password}</password>{access}</phpapm>
    </users>
    {more}
</yandex>
"""
ACCESS = "<networks><ip>0.0.0.0/0</ip></networks><profile>default</profile><quota>default</quota>"


class ClickHouse(Service):
    """It can be started again after stop() or kill(), with its data and its port."""

    def __init__(
        self, folder: Path, password: str = "secret", host: str = "127.0.0.1", more_config: str = ""
    ) -> None:
        super().__init__(folder)
        self.port = free_port()
        self.url = f"http://{host}:{self.port}"
        config = CONFIG.format(
            host=host, port=self.port, folder=folder, password=escape(password), access=ACCESS,
            more=more_config,
        )
        (folder / "config.xml").write_text(config)

    def start(self) -> None:
        self.spawn(["clickhouse-server", f"--config-file={self.folder}/config.xml"])
        self.wait_for(self.answers, "ClickHouse to start")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def query(self, sql: str, timeout_s: float = TIMEOUT_S) -> str:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(self.url, sql.encode(), timeout_s) as response:
                return str(response.read().decode().rstrip("\n"))
        except urllib.error.HTTPError as error:
            raise StackError(f"{sql}: {error.read().decode(errors='replace')}") from None

    def answers(self) -> bool:
        with contextlib.suppress(OSError):
            return self.query("SELECT 1") == "1"
        return False
