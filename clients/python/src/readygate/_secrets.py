"""Certificates, keys and tokens, as people keep them in files. No error repeats a file's content."""

import re
import ssl
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG

# Several times a system's whole bundle of authorities.
_MAX_FILE_MIB = 4

_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----")
# An encrypted key has another label, or headers with a hyphen in them.
_PRIVATE_KEY = re.compile(r"-----BEGIN ((?:RSA |EC )?PRIVATE KEY)-----[^-]*-----END \1-----")


class SecretError(ValueError):
    """A file that cannot be used, and why."""

    def __init__(self, file: Path | str, reason: str) -> None:
        super().__init__(f"{file}: {reason}")


def first_token(file: Path) -> str:
    """The others are checked too, so that a file is good for a client only if it is for a server."""
    tokens = [token for line in re.split(r"[\r\n]", _text(file)) if (token := line.strip())]
    if not tokens:
        raise SecretError(file, "it holds no token")
    if not all(re.fullmatch(r"[!-~]+", token) for token in tokens):
        raise SecretError(file, "each line must be one token, of ASCII characters with no spaces")
    return tokens[0]


def authorities(file: Path) -> bytes:
    """The valid certificates in a PEM file. One bad entry does not spoil a bundle."""
    valid = _valid(_certificates(file))
    if not valid:
        raise SecretError(file, "it holds no valid certificate")
    return _joined(valid)


def system_authorities() -> bytes:
    """Those that the `ssl` module trusts. gRPC's default is a list of its own, without what an operator has added."""
    context = ssl.create_default_context()
    found = [ssl.DER_cert_to_PEM_cert(der) for der in context.get_ca_certs(binary_form=True)]
    if not found and (folder := ssl.get_default_verify_paths().capath):
        # OpenSSL lists nothing from a folder, which it reads only on demand.
        for file in Path(folder).glob("*.[0-9]"):
            with suppress(SecretError):
                found += _valid(_certificates(file))
    if not found:
        raise SecretError("the system's authorities", "there are none, so give ca_file")
    return _joined(found)


def identity(chain_file: Path, key_file: Path) -> tuple[bytes, bytes]:
    """A chain of certificates, and the key of the first. gRPC would not say what is wrong with either."""
    chain = _certificates(chain_file)
    if _valid(chain) != chain:
        raise SecretError(chain_file, "it holds a certificate that is not valid")
    key = _PRIVATE_KEY.search(_text(key_file))
    if not key or not key[0].isascii():
        raise SecretError(key_file, "it holds no unencrypted PEM private key")
    try:
        # With no password at all, OpenSSL may ask for one at the terminal.
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(chain_file, key_file, password="")
    except OSError as error:
        reason = getattr(error, "reason", None)
        if reason in ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
            raise SecretError(key_file, f"it is not the key of {chain_file}") from None
        raise SecretError(key_file, f"it cannot be used with {chain_file}: {error}") from None
    return _joined(chain), _joined([key[0]])


def _text(file: Path) -> str:
    """Less the byte order mark that Windows gives it."""
    try:
        facts = file.stat()
        # A pipe could not be read a second time, and a device may never end.
        if not S_ISREG(facts.st_mode):
            raise SecretError(file, "it must be a regular file")
        if facts.st_size > _MAX_FILE_MIB << 20:
            raise SecretError(file, f"it may be at most {_MAX_FILE_MIB} MiB")
        # Raised outside the handler, because this error holds the whole file.
        with suppress(UnicodeDecodeError):
            return file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SecretError(file, error.strerror or "it cannot be read") from error
    raise SecretError(file, "it must be text, saved as UTF-8")


def _certificates(file: Path) -> list[str]:
    found = _CERTIFICATE.findall(_text(file))
    if not found:
        raise SecretError(file, "it holds no PEM certificate")
    return found


def _valid(certificates: list[str]) -> list[str]:
    parser = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    valid = []
    for certificate in filter(str.isascii, certificates):
        with suppress(ssl.SSLError):
            parser.load_verify_locations(cadata=certificate)
            valid.append(certificate)
    return valid


def _joined(blocks: list[str]) -> bytes:
    return "".join(f"{block}\n" for block in blocks).encode()
