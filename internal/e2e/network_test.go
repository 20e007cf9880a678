//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// namespaceVariable is set for a test binary that has a network namespace to itself.
const namespaceVariable = "RIFFLE_TEST_NAMESPACE"

var onlyProxies = flag.Bool("proxies", false, "cut the network with proxies, even where namespaces and nftables are to be had")

// dropRules lose every packet from or to an address in the set `severed`.
const dropRules = `table ip faults {
	set severed { type ipv4_addr; }
	chain input { type filter hook input priority 0; ip saddr @severed drop; ip daddr @severed drop; }
}`

// inNamespace returns a command that runs in a new network namespace, which has loopback and dropRules.
func inNamespace(t *testing.T, args ...string) *exec.Cmd {
	const script = `ip link set lo up; echo "$0" | nft -f -; exec "$@"`
	cmd := exec.CommandContext(t.Context(), "unshare", append([]string{"--map-root-user", "--net", "sh", "-ec", script, dropRules}, args...)...)
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), namespaceVariable+"=1"), noOrphans()
	return cmd
}

// withNetwork runs a test whose links can be severed. Where it can, it does so in a copy of the
// test binary that has its own namespace, so that no rule touches the machine's network.
func withNetwork(t *testing.T, test func(*network)) {
	if os.Getenv(namespaceVariable) != "" {
		t.Log("nftables cuts the network, in a namespace")
		test(&network{t: t, dropsPackets: true})
		return
	}
	if *onlyProxies || inNamespace(t, "true").Run() != nil {
		t.Log("proxies cut the network")
		test(&network{t: t})
		return
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	args := []string{self, "-test.run=^" + strings.ReplaceAll(t.Name(), "/", "$/^") + "$", fmt.Sprint("-test.v=", testing.Verbose())}
	flag.Visit(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") {
			args = append(args, "-"+f.Name+"="+f.Value.String())
		}
	})
	copied := inNamespace(t, args...)
	copied.Stdout, copied.Stderr = t.Output(), t.Output()
	if err := copied.Run(); err != nil {
		t.Fatal(err)
	}
}

// network makes links, and severs them as a partition does: neither end is told.
type network struct {
	t *testing.T
	// dropsPackets says that nftables does it. Otherwise a link's proxy holds all bytes back.
	dropsPackets bool
	links        int
}

// link is one party's way to one server.
type link struct {
	*proxy
	// partitions counts those that sever it now.
	partitions int
}

func (n *network) link(server string) *link {
	host := net.IPv4(127, 0, 0, 1)
	if n.dropsPackets {
		n.links++
		host = net.IPv4(127, 0, 1, byte(n.links))
	}
	return &link{proxy: newProxyAt(n.t, host, server)}
}

// sever returns what heals the links again, unless another partition has severed them too.
func (n *network) sever(links ...*link) (heal func()) {
	n.count(links, +1)
	return func() { n.count(links, -1) }
}

func (n *network) count(links []*link, change int) {
	var rules strings.Builder
	for _, l := range links {
		l.partitions += change
		host, _, _ := net.SplitHostPort(l.address)
		switch {
		case !n.dropsPackets:
			l.stall(l.partitions > 0)
		case l.partitions > 0:
			fmt.Fprintf(&rules, "add element ip faults severed { %s }\n", host)
		default:
			fmt.Fprintf(&rules, "delete element ip faults severed { %s }\n", host)
		}
	}
	if rules.Len() == 0 {
		return
	}
	nft := exec.Command("nft", "-f", "-")
	nft.Stdin = strings.NewReader(rules.String())
	if printed, err := nft.CombinedOutput(); err != nil {
		n.t.Fatalf("nft: %v\n%s", err, printed)
	}
}

func linksURL(links []*link) string {
	var addresses []string
	for _, l := range links {
		addresses = append(addresses, l.address)
	}
	return urlOf(addresses...)
}
