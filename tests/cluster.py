"""A Dask cluster and an S3 server, as processes on loopback."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack

import boto3
import distributed

from tests.peers import free_addresses, wait_until
from tests.support import clean_environment

NO_DASHBOARD = ["--no-dashboard", "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]


class _Processes(ExitStack):
    def _run(self, module, *options, **settings):
        process = subprocess.Popen([sys.executable, "-P", "-m", module, *options], **settings)
        self.callback(process.wait)
        self.callback(process.kill)
        return process


class Cluster(_Processes):
    """`workers` holds each worker's process by its address."""

    def __init__(self, folder, log=None):
        super().__init__()
        (self.address,) = free_addresses(1)
        self._folder, self._log = folder, log
        self.workers = {}
        self.scheduler = self._start("dask_scheduler", f"--port={self.address.split(':')[1]}")

    def client(self):
        return distributed.Client(self.address, timeout=60, set_as_default=False)

    def add_workers(self, count, environment=None, threads=2):
        options = self.address, "--no-nanny", f"--nthreads={threads}", f"--local-directory={self._folder}"
        added = {
            f"tcp://{address}": self._start(
                "dask_worker", *options, f"--worker-port={address.split(':')[1]}", environment=environment
            )
            for address in free_addresses(count)
        }
        self.workers |= added
        with self.client() as client:
            wait_until(lambda: client.nthreads().keys() >= added.keys(), "the workers", 60)
        return list(added.values())

    def running(self, function):
        """The workers that have been given a task of this function."""
        with self.client() as client:
            tasks = client.processing().items()
        return [self.workers[worker] for worker, keys in tasks if any(key.startswith(function) for key in keys)]

    def _start(self, program, *options, environment=None):
        settings = {"env": clean_environment(environment), "cwd": self._folder, "stderr": self._log}
        return self._run(f"distributed.cli.{program}", *options, *NO_DASHBOARD, **settings)


class S3(_Processes):
    """moto's server, with a bucket named `logs`. A process with `environment` uses it, and no other store."""

    def __init__(self):
        super().__init__()
        (address,) = free_addresses(1)
        host, port = address.split(":")
        self._run("moto.server", "-H", host, "-p", port, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://{address}",
            "AWS_ENDPOINT_URL_S3": f"http://{address}",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "NO_PROXY": host,
            "no_proxy": host,
        }
        wait_until(lambda: _listens(host, int(port)), "the S3 server", 60)
        self.client = boto3.Session("dummy", "dummy", region_name="us-east-1").client(
            "s3", endpoint_url=f"http://{address}"
        )
        self.client.create_bucket(Bucket="logs")

    def put(self, key, content):
        self.client.put_object(Bucket="logs", Key=key, Body=content)

    def get(self, key):
        return self.client.get_object(Bucket="logs", Key=key)["Body"].read()

    def keys(self, prefix):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket="logs", Prefix=prefix)
        return [item["Key"] for page in pages for item in page.get("Contents", ())]


def _listens(host, port):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0
