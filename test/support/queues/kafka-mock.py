"""Runs librdkafka's mock cluster, and takes orders for it as JSON over HTTP on loopback."""

import ctypes
import ctypes.util
import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from confluent_kafka import Consumer, Producer, TopicPartition

control_port, broker_count = map(int, sys.argv[1:])

# The Python binding does not expose the mock's controls.
library = ctypes.CDLL(ctypes.util.find_library("rdkafka"))
library.rd_kafka_new.restype = ctypes.c_void_p
library.rd_kafka_mock_cluster_new.restype = ctypes.c_void_p
library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
handle = ctypes.c_void_p(library.rd_kafka_new(0, None, ctypes.create_string_buffer(512), 512))
cluster = ctypes.c_void_p(library.rd_kafka_mock_cluster_new(handle, broker_count))
bootstraps = library.rd_kafka_mock_cluster_bootstraps(cluster).decode()


def mock(name, *args):
    getattr(library, f"rd_kafka_mock_{name}")(cluster, *[a.encode() if isinstance(a, str) else a for a in args])


def produce(topic, counts, size):
    producer = Producer({"bootstrap.servers": bootstraps})
    for partition, count in enumerate(counts):
        for _ in range(count):
            producer.produce(topic, b"x" * size, partition=partition)
    assert producer.flush(60) == 0


def commit(group, topic, offsets):
    consumer = Consumer({"bootstrap.servers": bootstraps, "group.id": group})
    partitions = [TopicPartition(topic, index, offset) for index, offset in enumerate(offsets) if offset is not None]
    consumer.commit(offsets=partitions, asynchronous=False)
    consumer.close()


def watermarks(topic, partition):
    consumer = Consumer({"bootstrap.servers": bootstraps, "group.id": "observer"})
    marks = consumer.get_watermark_offsets(TopicPartition(topic, partition), timeout=60)
    consumer.close()
    return marks


ORDERS = {"bootstraps": lambda: bootstraps, "mock": mock, "produce": produce, "commit": commit, "watermarks": watermarks}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        order, *args = json.loads(self.rfile.read(int(self.headers["content-length"])))
        answer = json.dumps(ORDERS[order](*args)).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(answer)


HTTPServer(("127.0.0.1", control_port), Handler).serve_forever()
