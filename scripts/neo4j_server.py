"""Starts and stops a real Neo4j Community server on loopback, for development and tests.

Maven fetches it into the user's cache. Neo4j is under the GPL, so none of it is in this project.
"""

import argparse
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import neo4j
from filelock import FileLock
from platformdirs import user_cache_path

DEFAULT_VERSION = "5.26.30"
_POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>local</groupId><artifactId>neo4j-server</artifactId><version>0</version>
<dependencies><dependency>
<groupId>org.neo4j</groupId><artifactId>neo4j</artifactId><version>{version}</version>
<!-- Only the bulk importer reads Parquet. -->
<exclusions><exclusion>
<groupId>blue.strategic.parquet</groupId><artifactId>*</artifactId>
</exclusion></exclusions>
</dependency></dependencies></project>
"""
_SETTINGS = """server.default_listen_address=127.0.0.1
server.bolt.enabled=true
server.bolt.listen_address=127.0.0.1:{port}
server.bolt.advertised_address=127.0.0.1:{port}
server.http.enabled=false
server.https.enabled=false
server.memory.pagecache.size=512m
db.tx_log.preallocate=false
dbms.usage_report.enabled=false
dbms.security.auth_max_failed_attempts=0
"""


class MissingToolError(RuntimeError):
    """Java or Maven has to be installed first."""


def free_port() -> int:
    """Return a port that nothing listens on."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@dataclass
class Server:
    """A server whose data is under `home`."""

    home: Path
    port: int
    version: str = DEFAULT_VERSION
    is_short_lived: bool = False
    heap: str = "2g"
    process: "subprocess.Popen[bytes] | None" = None

    @property
    def uri(self) -> str:
        """Its Bolt address."""
        return f"bolt://127.0.0.1:{self.port}"

    def start(self, *settings: str) -> None:
        """Start it with any further settings, and wait until it listens."""
        is_calendar = not self.version.startswith("5.")
        java, libraries = _java(21 if is_calendar else 17), _libraries(self.version)
        (self.home / "conf").mkdir(parents=True, exist_ok=True)
        more = "server.fleet_discovery.enabled=false\n" if is_calendar else ""
        more += "\n".join(settings)
        (self.home / "conf" / "neo4j.conf").write_text(_SETTINGS.format(port=self.port) + more)
        if self._listens():
            raise RuntimeError(f"Port {self.port} is taken. Stop what uses it, or choose another.")
        main = "Neo4jCommunity" if is_calendar else "CommunityEntryPoint"
        # Optimising, collecting in parallel and verifying classes cost more than a short run gains.
        frugal = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xverify:none"]
        command = [
            java,
            f"-Xmx{self.heap}",
            *(frugal if self.is_short_lived else ()),
            "-cp",
            f"{libraries}/*",
            f"org.neo4j.server.{main}",
        ]
        command += [f"--home-dir={self.home}", f"--config-dir={self.home / 'conf'}"]
        with (self.home / "output.log").open("ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
        deadline = time.monotonic() + 240
        while not self._listens():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"Neo4j did not start. See the logs under {self.home}.")
            time.sleep(0.2)

    def set_first_password(self, password: str) -> None:
        """Replace the expired password that a new server has."""
        change = "ALTER CURRENT USER SET PASSWORD FROM 'neo4j' TO $new"
        with neo4j.GraphDatabase.driver(self.uri, auth=("neo4j", "neo4j")) as driver:
            driver.execute_query(change, new=password, database_="system")

    def kill(self) -> None:
        """End it at once, as a power cut would."""
        if self.process:
            self.process.kill()
            self.process.wait()

    def _listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def _java(least: int) -> str:
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=str(Path(home) / "bin") if home else None)
    said = subprocess.run([java, "-version"], capture_output=True, text=True).stderr if java else ""
    found = re.search(r'version "(\d+)', said)
    if not java or not found or int(found[1]) < least:
        raise MissingToolError(
            f"This Neo4j needs Java {least} or later, on the PATH or in JAVA_HOME. "
            "On Debian: apt-get install default-jre-headless maven"
        )
    return java


def _libraries(version: str) -> Path:
    folder = user_cache_path("kg_llamaindex") / f"neo4j-{version}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "lib").is_dir():
            if not (maven := shutil.which("mvn")):
                raise MissingToolError(
                    "Fetching Neo4j needs Maven. On Debian: apt-get install maven"
                )
            (folder / "pom.xml").write_text(_POM.format(version=version))
            goal = [
                "dependency:copy-dependencies",
                "-DoutputDirectory=partial",
                "-DincludeScope=runtime",
            ]
            if subprocess.run([maven, "-q", "-B", *goal], cwd=folder, stdout=sys.stderr).returncode:
                raise RuntimeError(f"Maven could not fetch Neo4j {version}. See its errors above.")
            (folder / "partial").rename(folder / "lib")
    return folder / "lib"


def _start(server: Server) -> None:
    server.start()
    assert server.process
    (server.home / "pid").write_text(str(server.process.pid))
    secret = server.home / "password"
    if not secret.exists():
        password = secrets.token_hex(12)
        server.set_first_password(password)
        secret.touch(mode=0o600)
        secret.write_text(password)
    print(f"Neo4j {server.version} is running. To use it:")
    print(f'export NEO4J_URI={server.uri} NEO4J_USERNAME=neo4j NEO4J_PASSWORD="$(cat {secret})"')


def _stop(home: Path) -> None:
    def is_ours(pid: str) -> bool:  # The id may since have gone to another process.
        listed = subprocess.run(
            ["ps", "-ww", "-o", "args=", "-p", pid], capture_output=True, text=True
        )
        return f"--home-dir={home}" in listed.stdout

    pid = (home / "pid").read_text() if (home / "pid").exists() else ""
    if not pid or not is_ours(pid):
        print("Neo4j is not running.")
        return
    os.kill(int(pid), signal.SIGTERM)
    while is_ours(pid):
        time.sleep(0.2)
    (home / "pid").unlink()
    print(f"Neo4j has stopped. Its data stays in {home}.")


def main() -> None:
    """Run the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["start", "stop", "fetch"])
    parser.add_argument("--version", default=os.environ.get("NEO4J_VERSION", DEFAULT_VERSION))
    parser.add_argument("--port", type=int, default=int(os.environ.get("NEO4J_PORT", 7687)))
    options = parser.parse_args()
    home = Path(".neo4j", options.version).absolute()
    try:
        if options.action == "start":
            _start(Server(home, options.port, options.version))
        elif options.action == "fetch":
            _libraries(options.version)
        else:
            _stop(home)
    except RuntimeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
