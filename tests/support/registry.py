"""An in-process stand-in for a Confluent-compatible schema registry.

It serves the calls that look up and register Avro schemas. It checks no compatibility and knows no references.
"""

import base64
import datetime
import ipaddress
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

HOST = "127.0.0.1"


class Registry:
    """Serves at `url` until closed.

    `auth` is "user:password". With `tls_folder` it serves HTTPS, and `certificate` is the file for clients to trust.
    While `unreachable` is true it hangs up on each request, and counts them in `refused`.
    """

    def __init__(self, auth=None, tls_folder=None):
        self.schemas = {}  # id -> schema
        self.subjects = {}  # subject -> the ids of its versions, oldest first
        self.unreachable = False
        self.refused = 0
        self.authorization = auth and "Basic " + base64.b64encode(auth.encode()).decode()
        self._lock = threading.RLock()
        self._server = ThreadingHTTPServer((HOST, 0), _Handler)
        self._server.registry = self
        self.certificate = tls_folder and _serve_tls(self._server, tls_folder)
        self.url = f"{'https' if tls_folder else 'http'}://{HOST}:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def register(self, subject, schema, schema_id=None):
        """Add a schema (JSON text, or parsed) to a subject and return its id. Equal schemas share an id."""
        schema = json.loads(schema) if isinstance(schema, str) else schema
        with self._lock:
            schema_id = int(schema_id or self._id_of(schema) or max(self.schemas, default=0) + 1)
            self.schemas[schema_id] = schema
            if schema_id not in self.subjects.setdefault(subject, []):
                self.subjects[subject].append(schema_id)
        return schema_id

    def answer(self, method, path, body):
        """The status and the JSON body for a request."""
        with self._lock:
            match method, path:
                case "GET", ["schemas", "ids", number]:
                    if int(number) not in self.schemas:
                        return _error(40403, "Schema not found")
                    return 200, {"schema": json.dumps(self.schemas[int(number)])}
                case "GET", ["subjects"]:
                    return 200, sorted(self.subjects)
                case "POST", ["subjects", subject, "versions"]:
                    return self._version(subject, self.register(subject, body["schema"]))
                case _, ["subjects", subject, *_] if subject not in self.subjects:
                    return _error(40401, "Subject not found")
                case "POST", ["subjects", subject]:
                    return self._version(subject, self._id_of(json.loads(body["schema"])))
                case "GET", ["subjects", subject, "versions"]:
                    return 200, list(range(1, len(self.subjects[subject]) + 1))
                case "GET", ["subjects", subject, "versions", version]:
                    ids = self.subjects[subject]
                    versions = {str(n): schema_id for n, schema_id in enumerate(ids, 1)} | {"latest": ids[-1]}
                    if version not in versions:
                        return _error(40402, "Version not found")
                    return self._version(subject, versions[version])
        return _error(404, "Not found")

    def _id_of(self, schema):
        return next((schema_id for schema_id, known in self.schemas.items() if known == schema), None)

    def _version(self, subject, schema_id):
        if schema_id not in self.subjects[subject]:
            return _error(40403, "Schema not found")
        version = self.subjects[subject].index(schema_id) + 1
        return 200, {
            "subject": subject,
            "id": schema_id,
            "version": version,
            "schema": json.dumps(self.schemas[schema_id]),
        }


def _error(code, message):
    return int(str(code)[:3]), {"error_code": code, "message": message}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry = self.server.registry
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        if registry.unreachable:
            registry.refused += 1
            return
        if registry.authorization not in (None, self.headers.get("Authorization")):
            status, answer = _error(401, "Unauthorized")
        else:
            path = [unquote(part) for part in urlsplit(self.path).path.strip("/").split("/")]
            status, answer = registry.answer(self.command, path, body)
        data = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *_):
        """Keep requests out of the tests' output."""


def _serve_tls(server, folder):
    """Wrap the server's socket with a new self-signed certificate, and return that certificate's path."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=registry")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(HOST))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    certificate_path, key_path = folder / "registry.pem", folder / "registry.key"
    certificate_path.write_bytes(certificate.public_bytes(pem))
    key_path.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate_path, key_path)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    return certificate_path
