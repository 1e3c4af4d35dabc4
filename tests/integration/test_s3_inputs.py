"""Inputs by URL, against an S3 server on loopback."""

import gzip
import os
import pickle
import sys
import zlib

import boto3
import fsspec
import pytest
import s3fs
from moto.server import ThreadedMotoServer

from otelconv.errors import UsageError
from tests.sources.support import klog, numbered, read, read_part, tar_of, zip_of
from tests.sources.test_archives import BUNDLE, assert_is_bundle

LARGE = numbered(30_000)
OBJECTS = {
    **{f"run/{name}": content for name, content in BUNDLE.items() if not name.startswith(".git")},
    "run/folder/": b"",
    "run/empty.log": b"",
    "packed/bundle.tgz": tar_of(BUNDLE, "gz"),
    "packed/bundle.zip": zip_of(BUNDLE),
    "loose/large.log": LARGE,
    "loose/cut.log.gz": gzip.compress(klog("a"))[:-4],
}


@pytest.fixture(scope="module", autouse=True)
def bucket():
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    endpoint = "http://{}:{}".format(*server.get_host_and_port())
    with pytest.MonkeyPatch.context() as environment:
        for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
            environment.delenv(name)
        for name, value in {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }.items():
            environment.setenv(name, value)
        s3fs.S3FileSystem.clear_instance_cache()
        client = boto3.Session().client("s3", endpoint_url=endpoint)
        client.create_bucket(Bucket="artifacts")
        for key, content in OBJECTS.items():
            client.put_object(Bucket="artifacts", Key=key, Body=content)
        yield client
    server.stop()


@pytest.mark.parametrize("path", ["run", "run/", "packed/bundle.tgz", "packed/*.zip"])
def test_a_prefix_or_an_archive_reads_like_a_folder(path):
    reading = read(f"s3://artifacts/{path}")
    assert_is_bundle(reading)
    assert reading.reasons["secret.yaml"] == "credential"


def test_a_member_can_be_named():
    assert read("s3://artifacts/packed/bundle.zip!/pods").text == klog("oldest", "older", "newest")


class GzipEncodedStore(fsspec.AbstractFileSystem):
    """As gcsfs shows an object with `Content-Encoding: gzip`: it has the stored size, and aiohttp inflates it."""

    protocol = "gcs"
    stored = gzip.compress(LARGE)
    generation = "1"

    def info(self, path):
        return {"name": path, "type": "file", "size": len(self.stored), "generation": self.generation}

    def cat_file(self, path, start, end):
        session = self.storage_options["session_kwargs"]
        assert session["trust_env"]
        data = self.stored[start:end]
        return zlib.decompressobj(31).decompress(data) if session.get("auto_decompress", True) else data


def test_a_gzip_encoded_object_is_read_whole(monkeypatch):
    fsspec.register_implementation("gcs", GzipEncodedStore, clobber=True)
    monkeypatch.setitem(fsspec.config.conf, "gcs", {"session_kwargs": {"trust_env": True}})
    assert read("gcs://artifacts/build-log.txt").text == LARGE


def test_an_object_seeks_and_pickles():
    part = read("s3://artifacts/loose/large.log").sources[0].parts[0]
    assert (part.path, part.size, part.plain, part.portable) == (
        "s3://artifacts/loose/large.log",
        len(LARGE),
        True,
        True,
    )
    assert read_part(pickle.loads(pickle.dumps(part))) == (LARGE, None)
    with part.open() as stream:
        stream.seek(len(LARGE) - 50)
        assert stream.read() == LARGE[-50:]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_worker_can_open_an_object():
    part = read("s3://artifacts/loose/large.log").sources[0].parts[0]
    if (worker := os.fork()) == 0:
        try:
            os._exit(read_part(part) != (LARGE, None))
        finally:
            os._exit(2)
    assert os.waitpid(worker, 0)[1] == 0


def test_a_cut_or_deleted_object_is_named(bucket):
    reading = read("s3://artifacts/loose/cut.log.gz")
    assert reading.text == klog("a")
    assert "s3://artifacts/loose/cut.log.gz: it is cut short" in "".join(reading.failures.values())

    bucket.put_object(Bucket="artifacts", Key="brief.log", Body=klog("a"))
    part = read("s3://artifacts/brief.log").sources[0].parts[0]
    bucket.delete_object(Bucket="artifacts", Key="brief.log")
    assert "could not read all of s3://artifacts/brief.log" in read_part(part)[1]


@pytest.mark.parametrize("url", ["s3://artifacts/none.log", "s3://artifacts/run/*.none", "s3://no-such-bucket/a"])
def test_a_url_that_leads_nowhere_is_a_usage_error(url):
    with pytest.raises(UsageError, match="nothing was found at s3://"):
        read(url)


@pytest.mark.parametrize(("scheme", "extra"), [("gs", "gcs"), ("s3", "s3")])
def test_a_missing_extra_is_named(monkeypatch, scheme, extra):
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with pytest.raises(UsageError, match=rf"pip install '\.\[{extra}\]'"):
        read(f"{scheme}://artifacts/run")


@pytest.mark.parametrize("is_listed_again", [False, True])
def test_an_object_that_is_replaced_during_the_run_is_reported_and_not_mixed(bucket, is_listed_again):
    bucket.put_object(Bucket="artifacts", Key="live/app.log", Body=LARGE)
    part = read("s3://artifacts/live/").sources[0].parts[0]
    with part.open() as stream:
        start = stream.read(1000)
        bucket.put_object(Bucket="artifacts", Key="live/app.log", Body=LARGE.replace(b"sale", b"loan"))
        if is_listed_again:
            read("s3://artifacts/live/")
        assert LARGE.startswith(start + stream.read())
        assert "it was replaced during the run" in stream.failure


def test_a_store_with_generations_reports_a_replaced_object(monkeypatch):
    fsspec.register_implementation("gcs", GzipEncodedStore, clobber=True)
    monkeypatch.setitem(fsspec.config.conf, "gcs", {"session_kwargs": {"trust_env": True}})
    part = read("gcs://artifacts/build-log.txt").sources[0].parts[0]
    monkeypatch.setattr(GzipEncodedStore, "generation", "2")
    assert "it was replaced during the run" in read_part(part)[1]
