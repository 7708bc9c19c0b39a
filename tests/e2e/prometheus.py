"""A real Prometheus, and a reader of the text that it scrapes."""

import re
import subprocess
import urllib.parse

import yaml

from bench.stack import REPOSITORY, Service, fetch, free_port

ALERTS = REPOSITORY / "deploy" / "prometheus" / "alerts.yml"


class Prometheus(Service):
    def __init__(self, folder, target_port, token_file):
        super().__init__(folder)
        self.port = free_port()
        job = {
            "job_name": "phpapm",
            "authorization": {"credentials_file": str(token_file)},
            "static_configs": [{"targets": [f"127.0.0.1:{target_port}"]}],
        }
        settings = {"global": {"scrape_interval": "1s"}, "rule_files": [str(ALERTS)], "scrape_configs": [job]}
        (folder / "prometheus.yml").write_text(yaml.safe_dump(settings))

    def start(self):
        self.spawn([
            "prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
            f"--web.listen-address=127.0.0.1:{self.port}",
        ])
        self.wait_for(lambda: "ready to receive web requests" in self.log, "Prometheus to start")

    def query(self, expression, label):
        """The values, by one of their labels."""
        answer = fetch(self.port, "/api/v1/query?" + urllib.parse.urlencode({"query": expression})).json()
        return {row["metric"][label]: float(row["value"][1]) for row in answer["data"]["result"]}


class Scrape:
    def __init__(self, port, token=None):
        response = fetch(port, "/metrics", headers={"Authorization": f"Bearer {token}"} if token else {})
        assert response.status == 200, response.text
        self.text = response.text
        self.types = dict(re.findall(r"^# TYPE (\S+) (\S+)$", self.text, re.MULTILINE))
        self.samples = [
            (name, dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)), float(value))
            for name, labels, value in re.findall(r"^(\w+)(\{.*\})? (\S+)$", self.text, re.MULTILINE)
        ]

    def by(self, label, name, **wanted):
        """A metric's sums by one label, over the samples that have the wanted ones."""
        sums = {}
        for sample_name, labels, value in self.samples:
            if sample_name == name and wanted.items() <= labels.items():
                sums[labels.get(label)] = sums.get(labels.get(label), 0) + value
        return sums

    def value(self, name, **wanted):
        """None if there is no such sample."""
        return self.by(None, name, **wanted).get(None)

    def complaints(self):
        command = ["promtool", "check", "metrics"]
        result = subprocess.run(command, input=self.text, capture_output=True, text=True)
        return result.stdout + result.stderr if result.returncode else None
