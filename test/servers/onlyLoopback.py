# Python runs this first, as sitecustomize. It refuses every address but loopback: as Ironic loads, it
# looks up the machine's name, and aims a socket at the internet to learn its own address.
import sys

USES = {"socket.connect", "socket.bind", "socket.sendto", "socket.sendmsg"}
NAME_LOOKUPS = {"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"}


def refuse_others(event, args):
    if event in NAME_LOOKUPS:
        host = args[0]
    elif event in USES and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    if host not in ("127.0.0.1", "::1"):
        raise OSError(f"this test server may use only loopback, and not {host}")


sys.addaudithook(refuse_others)
