//go:build unix

package e2e

import (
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

func TestAJobRunsOnTheShippedCluster(t *testing.T) {
	t.Parallel()
	b := &bed{t: t, dir: t.TempDir()}
	deploy, err := filepath.Abs("../../deploy")
	b.check(err)
	var ports []string
	for range 9 {
		_, port, _ := net.SplitHostPort(freeAddress(t))
		ports = append(ports, port)
	}
	env := []string{"PATH=" + os.Getenv(binVariable) + ":" + os.Getenv("PATH"), "PORTS=" + strings.Join(ports, " "), "TMPDIR=" + b.dir}
	shell := func(script string, args ...string) *process {
		return (&process{t: t, dir: b.dir, env: env, args: append([]string{"/bin/sh", "-ec", script}, args...)}).start()
	}
	// The script stops all that it has started once this shell is killed.
	shell(`"$0" cluster & wait`, deploy+"/cluster.sh").says("The cluster is ready")

	example := filepath.Join(deploy, "../examples/top-pages")
	got := shell(`. cluster/deployer.env; riffle deploy "$0/job.yaml"
		. cluster/producer.env; producer top-pages "$0/hits.jsonl" --batch first
		. cluster/reader.env; riffle results top-pages --batch first --format csv`, example).exits(0)
	want, err := os.ReadFile(example + "/expected.csv")
	b.check(err)
	same(t, "the batch", got, string(want))

	for n := 1; n <= 3; n++ {
		eventually(t, "each server has a replica of the results", func() bool {
			_, err := os.Stat(fmt.Sprintf("%s/cluster/nats-%d/jetstream/RIFFLE/streams/riffle_top-pages_results", b.dir, n))
			return err == nil
		})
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
