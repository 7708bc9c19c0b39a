"""nginx before one php-fpm pool, set up the way most PHP sites are."""

from pathlib import Path

from .service import Service, free_port

CONFIGURATION = """
daemon off;
pid {folder}/pid;
events {{}}
http {{
    include /etc/nginx/mime.types;
    access_log off;
    client_body_temp_path {folder}/body;
    fastcgi_temp_path {folder}/fastcgi;
    proxy_temp_path {folder}/proxy;
    scgi_temp_path {folder}/scgi;
    uwsgi_temp_path {folder}/uwsgi;
    large_client_header_buffers 4 16k;
    server {{
        listen 127.0.0.1:{port};
        root {root};
        index index.php;
        location / {{
            try_files $uri $uri/ /index.php$is_args$args;
        }}
        location ~ \\.php$ {{
            include /etc/nginx/fastcgi.conf;
            fastcgi_pass {upstream};
        }}
    }}
}}
"""


class Nginx(Service):
    def __init__(self, folder: Path, root: Path, upstream: Path | str) -> None:
        """`upstream` is a socket's path, or HOST:PORT."""
        super().__init__(folder)
        self.port = free_port()
        self._configuration = folder / "nginx.conf"
        upstream = f"unix:{upstream}" if str(upstream).startswith("/") else upstream
        self._configuration.write_text(
            CONFIGURATION.format(folder=folder, port=self.port, root=root, upstream=upstream)
        )

    def start(self) -> None:
        self.spawn(["nginx", "-e", "stderr", "-c", self._configuration])
        # It writes its pid once it listens.
        self.wait_for((self.folder / "pid").exists, "nginx to start")
