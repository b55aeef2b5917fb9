"""What the tests of inputs send, and how they see what arrived."""

import json
import zlib
from base64 import b64encode

GITHUB_SECRET = "a secret for every mind"
NARROW_SECRET = "a secret for one mind only"
WEBHOOK_SECRET = "whsec_" + b64encode(b"twenty-four bytes of key").decode()


def events(mind, type="observation_received"):
    return [event["payload"] for event in mind.items("/events", type=type)]


def send(mind, path, body, content_type="application/json", headers=None, **query):
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    headers = ({"Content-Type": content_type} if content_type else {}) | (headers or {})
    return mind.request("POST", path, content=content, headers=headers, **query)


def cloud_event(**changes):
    event = {"specversion": "1.0", "id": "e-1", "source": "/ci", "type": "build.finished"}
    return event | changes


def pdf(*pages, title="Untitled"):
    """Each page is its text, or as bytes, its drawing commands."""
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Count %d /Kids [%s] >>"
        % (len(pages), b" ".join(b"%d 0 R" % (5 + 2 * i) for i in range(len(pages)))),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        b"<< /Title (%s) >>" % title.encode(),
    ]
    for page in pages:
        if isinstance(page, str):
            page = b"BT /F1 12 Tf 72 700 Td (%s) Tj ET" % page.encode()
        packed = zlib.compress(page)
        objects += [
            b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents %d 0 R "
            b"/Resources << /Font << /F1 3 0 R >> >> >>" % (len(objects) + 2),
            b"<< /Filter /FlateDecode /Length %d >>\nstream\n%s\nendstream" % (len(packed), packed),
        ]
    data, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    trailer = b"trailer\n<< /Size %d /Root 1 0 R /Info 4 0 R >>\nstartxref\n%d\n%%%%EOF\n"
    return data + table + trailer % (len(objects) + 1, len(data))
