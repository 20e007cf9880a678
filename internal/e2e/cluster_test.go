//go:build unix

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/conf"
	"github.com/nats-io/nats-server/v2/server"
)

// shipped is the cluster that deploy/cluster.sh runs.
type shipped struct {
	*bed
	deployFolder string
	env          []string
	// monitors are the servers' HTTP addresses.
	monitors []string
}

func startShipped(t *testing.T, env ...string) *shipped {
	b := &bed{t: t, dir: t.TempDir()}
	folder, err := filepath.Abs("../../deploy")
	b.check(err)
	var addresses, ports []string
	for range 9 {
		address := freeAddress(t)
		_, port, _ := net.SplitHostPort(address)
		addresses, ports = append(addresses, address), append(ports, port)
	}
	b.addresses = addresses[:3]
	env = append(env, "PATH="+os.Getenv(binVariable)+":"+os.Getenv("PATH"), "PORTS="+strings.Join(ports, " "), "TMPDIR="+b.dir)
	s := &shipped{b, folder, env, addresses[6:]}
	// The script stops all that it has started once this shell is killed.
	s.shell(`"$0/cluster.sh" cluster & wait`).says("The cluster is ready")
	return s
}

// shell starts a script whose $0 is the folder deploy.
func (s *shipped) shell(script string) *process {
	return (&process{t: s.t, dir: s.dir, env: s.env, args: []string{"/bin/sh", "-ec", script, s.deployFolder}}).start()
}

// runsAJob uses each role, and sees the results reach each server.
func (s *shipped) runsAJob() {
	got := s.shell(`example=$0/../examples/top-pages
		. cluster/deployer.env; riffle deploy "$example/job.yaml"
		. cluster/producer.env; producer top-pages "$example/hits.jsonl" --batch first
		. cluster/reader.env; riffle results top-pages --batch first --format csv`).exits(0)
	want, err := os.ReadFile("../../examples/top-pages/expected.csv")
	s.check(err)
	same(s.t, "the batch", got, string(want))

	for n := 1; n <= 3; n++ {
		eventually(s.t, "each server has a replica of the results", func() bool {
			_, err := os.Stat(fmt.Sprintf("%s/cluster/nats-%d/jetstream/RIFFLE/streams/riffle_top-pages_results", s.dir, n))
			return err == nil
		})
	}
}

func TestAJobRunsOnTheShippedCluster(t *testing.T) {
	t.Parallel()
	startShipped(t).runsAJob()
}

func TestAJobRunsOnTheShippedClusterWithTLS(t *testing.T) {
	t.Parallel()
	s := startShipped(t, "TLS=1")
	s.runsAJob()
	for _, monitor := range s.monitors {
		var settings server.Varz
		_, text := s.get(monitor, "/varz", "")
		s.check(json.Unmarshal([]byte(text), &settings))
		if routes := settings.Cluster; !settings.TLSRequired || !routes.TLSRequired || !routes.TLSVerify {
			t.Errorf("%s needs TLS of clients: %v, and of routes: %v, with a certificate: %v", settings.Name, settings.TLSRequired, routes.TLSRequired, routes.TLSVerify)
		}
	}
	untrusting := s.shell(`. cluster/deployer.env; NATS_CA= riffle status`)
	untrusting.exits(1)
	untrusting.says("--tlsca names the authorities")
}

func TestRenewedCertificatesKeepTheirAuthority(t *testing.T) {
	t.Parallel()
	b := &bed{t: t, dir: t.TempDir()}
	script, err := filepath.Abs("../../deploy/certificates.sh")
	b.check(err)
	certify := func(hosts ...string) *process {
		return (&process{t: t, dir: b.dir, args: append([]string{script, "."}, hosts...)}).start()
	}
	certify("nats-1").exits(0)
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(b.read("ca.crt")))
	hosts := []string{"nats-1", "nats-0.nats", "127.0.0.1", "::1"}
	certify(hosts...).exits(0)
	certify("nats-1,nats-2").exits(2)
	certify("127.0.0.256").exits(1)

	pair, err := tls.X509KeyPair([]byte(b.read("server.crt")), []byte(b.read("server.key")))
	b.check(err)
	for _, host := range hosts {
		_, err := pair.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: trusted})
		b.check(err)
	}
	for _, name := range []string{"ca.key", "server.key"} {
		info, err := os.Stat(filepath.Join(b.dir, name))
		b.check(err)
		if info.Mode() != 0o600 {
			t.Errorf("%s has the mode %s", name, info.Mode())
		}
	}
}

func TestTheShippedServersSyncAndCannotFillUp(t *testing.T) {
	for _, name := range strings.Fields("NATS_NAME NATS_STORE ROUTE_PASSWORD SYSTEM_PASSWORD PRODUCER_PASSWORD READER_PASSWORD NODE_PASSWORD DEPLOYER_PASSWORD") {
		t.Setenv(name, "unused")
	}
	for _, name := range strings.Fields("NATS_LISTEN NATS_MONITOR NATS_CLUSTER_LISTEN") {
		t.Setenv(name, freeAddress(t))
	}
	t.Setenv("NATS_ROUTES", "[]")
	options, err := server.ProcessConfigFile("../../deploy/nats/server.conf")
	if err != nil {
		t.Fatal(err)
	}
	accounts, err := conf.ParseFile("../../deploy/nats/accounts.conf")
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range []string{"accounts", "RIFFLE", "jetstream"} {
		accounts, _ = accounts[key].(map[string]any)
	}
	if limit, _ := accounts["max_file"].(int64); !options.SyncAlways || limit <= 0 || limit >= options.JetStreamMaxStore {
		t.Errorf("sync always: %v; the account may store %d bytes, and a server %d", options.SyncAlways, limit, options.JetStreamMaxStore)
	}
}

func TestTheAlertsUseMetricsThatExist(t *testing.T) {
	t.Parallel()
	b, address := newBed(t), freeAddress(t)
	b.deploy("sum", sumJob)
	b.start("mapnode", "--http", address).says("msg=connected")
	metrics := b.measures(address, "riffle_status_up 1", `riffle_job_failed{job_name="sum"} 0`)
	rules, err := os.ReadFile("../../deploy/prometheus/alerts.yaml")
	b.check(err)
	names := regexp.MustCompile(`riffle_\w+`).FindAllString(string(rules), -1)
	missing := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return strings.Contains(metrics, "# TYPE "+name+" ") })
	if len(names) == 0 || len(missing) > 0 {
		t.Errorf("of the metrics %q, a node lacks %q", names, missing)
	}
}
