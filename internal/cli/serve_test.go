package cli

import (
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestOnlyLoopbackIsOpenWithoutCredentials(t *testing.T) {
	const local = "127.0.0.1:1"
	for _, c := range []struct {
		listen, http      string
		hasLogin, allowed bool
		want              string
	}{
		{listen: local, http: local},
		{listen: "[::1]:1", http: "localhost:1"},
		{listen: "127.9.9.9:0", http: "off"},
		{listen: ":1", http: "off", want: "--listen :1 would"},
		{listen: "0.0.0.0:1", http: "off", want: "--listen 0.0.0.0:1 would"},
		{listen: "[::]:1", http: "off", want: "--listen [::]:1 would"},
		{listen: "localhost.example:1", http: "off", want: "would let other machines"},
		{listen: ":1", http: local, hasLogin: true},
		{listen: ":1", http: ":2", allowed: true},
		{listen: local, http: ":2", want: "--http :2 would"},
		{listen: local, http: ":2", hasLogin: true, want: "the dashboard has no login"},
		{listen: "4222", http: "off", allowed: true, want: "--listen takes a host and a port"},
		{listen: local, http: "8040", allowed: true, want: "--http takes a host and a port"},
	} {
		err := checkExposure(c.listen, c.http, c.hasLogin, c.allowed)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestABrokenConnectionIsNoClosedPipe(t *testing.T) {
	if readerLeft(&net.OpError{Op: "write", Err: syscall.EPIPE}) || !readerLeft(&os.PathError{Op: "write", Err: syscall.EPIPE}) {
		t.Error("only a closed pipe may end a command with 0")
	}
}
