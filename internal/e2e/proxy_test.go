//go:build unix

package e2e

import (
	"bytes"
	"net"
	"sync"
	"testing"
)

// proxy stands between clients and a server, and can stall or cut their connections.
type proxy struct {
	address string

	mu      sync.Mutex
	resumed sync.Cond
	stalled bool
	conns   map[net.Conn]struct{}
	// cues are what clients are yet to send before the proxy stalls, short of the last.
	cues []string
}

func newProxy(t testing.TB, server string) *proxy {
	t.Helper()
	return newProxyAt(t, net.IPv4(127, 0, 0, 1), server)
}

// newProxyAt uses one address of loopback for both sides.
func newProxyAt(t testing.TB, host net.IP, server string) *proxy {
	t.Helper()
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: host}}
	listener, err := net.Listen("tcp", dialer.LocalAddr.String())
	if err != nil {
		t.Fatal(err)
	}
	p := &proxy{address: listener.Addr().String(), conns: map[net.Conn]struct{}{}}
	p.resumed.L = &p.mu
	var accepting, copying sync.WaitGroup
	accepting.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			upstream, err := dialer.DialContext(t.Context(), "tcp", server)
			if err != nil {
				_ = client.Close()
				continue
			}
			p.mu.Lock()
			p.conns[client], p.conns[upstream] = struct{}{}, struct{}{}
			p.mu.Unlock()
			copying.Go(func() { p.copy(upstream, client, true) })
			copying.Go(func() { p.copy(client, upstream, false) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		accepting.Wait()
		p.cut()
		copying.Wait()
	})
	return p
}

func (p *proxy) copy(to, from net.Conn, fromClient bool) {
	const overlap = 64
	buf, kept := make([]byte, overlap+64<<10), 0
	for {
		n, err := from.Read(buf[kept:])
		p.pass(buf[:kept+n], fromClient)
		if err == nil {
			_, err = to.Write(buf[kept : kept+n])
		}
		if err != nil {
			break
		}
		// A cue may lie across two reads.
		kept = copy(buf, buf[max(kept+n-overlap, 0):kept+n])
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.conns, to)
	_ = to.Close()
}

// pass returns when data may go on.
func (p *proxy) pass(data []byte, fromClient bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if fromClient && len(p.cues) > 0 && bytes.Contains(data, []byte(p.cues[0])) {
		p.cues = p.cues[1:]
		p.stalled = len(p.cues) == 0
	}
	for p.stalled {
		p.resumed.Wait()
	}
}

// stall holds all bytes back, or lets them go on.
func (p *proxy) stall(stalled bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stalled = stalled
	p.resumed.Broadcast()
}

// stallAt stalls once clients have sent each cue in turn. The last does not reach the server.
func (p *proxy) stallAt(cues ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cues = cues
}

func (p *proxy) isStalled() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stalled
}

// cut closes all connections, and drops what a stall has held back.
func (p *proxy) cut() {
	p.mu.Lock()
	for conn := range p.conns {
		_ = conn.Close()
	}
	p.mu.Unlock()
	p.stall(false)
}

// url returns the flag's value that sends a command through the proxy.
func (p *proxy) url() string { return urlOf(p.address) }
