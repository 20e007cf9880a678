//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nkeys"
)

const (
	// Every password and token in these tests starts with secret.
	secret  = "hush"
	sumJob  = "lanes: 1\npartitions: 1\nsteps: [{aggregate: {values: {total: sum(n)}}}]\n"
	sumIn   = `{"n":1}` + "\n" + `{"n":2}` + "\n"
	sumOut  = `{"total":3}` + "\n"
	ownTLS  = "tls {cert_file: own.crt, key_file: own.key, ca_file: own.ca, verify: true}\n"
	annOnly = "authorization {user: ann, password: " + secret + "-word}\n"
)

// guarded is a bed whose server demands something, and whose commands must keep some secrets.
type guarded struct {
	*bed
	secrets []string
}

func newGuarded(t *testing.T) *guarded {
	return &guarded{&bed{t: t, dir: t.TempDir(), addresses: []string{freeAddress(t)}}, []string{secret}}
}

// demand starts the server, or starts it again, with some more configuration.
func (g *guarded) demand(config string) {
	g.t.Helper()
	for _, old := range g.servers {
		old.kill()
	}
	path := g.write("server.conf", fmt.Sprintf("listen: %q\njetstream {store_dir: store}\n%s", g.addresses[0], config))
	g.servers = []*process{g.natsServer(path).startServer()}
}

// with starts a command with some variables. The test fails if it ever prints a secret.
func (g *guarded) with(env []string, name string, args ...string) *process {
	g.t.Helper()
	p := g.command(name, args...)
	p.env = slices.Concat(p.env, []string{"XDG_CONFIG_HOME=" + g.dir}, env)
	g.t.Cleanup(func() {
		for _, secret := range g.secrets {
			if printed := p.stdout.String() + p.stderr.String(); strings.Contains(printed, secret) {
				g.t.Errorf("%s printed a secret:\n%s", p, printed)
			}
		}
	})
	return p.start()
}

// refuses checks that a command and a node both give up, and say why.
func (g *guarded) refuses(why string, flags ...string) {
	g.t.Helper()
	for _, p := range []*process{g.with(nil, "riffle", append([]string{"status"}, flags...)...), g.with(nil, "mapnode", flags...)} {
		p.exits(1)
		p.says(why)
	}
}

// selectContext makes a context of the nats tool, and returns the variables that leave the server to it.
func (g *guarded) selectContext(settings map[string]string) []string {
	text, err := json.Marshal(settings)
	g.check(err)
	g.check(os.MkdirAll(filepath.Join(g.dir, "nats", "context"), 0o700))
	g.write("nats/context/work.json", string(text))
	g.write("nats/context.txt", "work\n")
	return []string{"NATS_URL="}
}

// admits runs a job with the given flags and their values. Some commands get those as variables or as a context.
func (g *guarded) admits(values map[string]string) {
	g.t.Helper()
	var flags, env []string
	settings := map[string]string{"url": urlOf(g.addresses...)}
	for flag, value := range values {
		key := strings.TrimPrefix(flag, "tls")
		flags, env, settings[key] = append(flags, "--"+flag, value), append(env, "NATS_"+strings.ToUpper(key)+"="+value), value
	}
	byContext := g.selectContext(settings)
	g.with(nil, "riffle", append([]string{"deploy", g.write("sum.yaml", sumJob)}, flags...)...).exits(0)
	g.with(env, "mapnode", "-v")
	g.with(byContext, "reducenode", "-v", "--context", "work")
	g.with(env, "producer", "sum", g.write("in.jsonl", sumIn), "--batch", "b").exits(0)
	same(g.t, "the batch", g.with(byContext, "riffle", "results", "sum", "--batch", "b").exits(0), sumOut)
	g.with(env, "riffle", "status", "--json").exits(0)
	g.with(env, "riffle", "status").exits(0)
	g.with(env, "riffle", append([]string{"serve", "--help"}, flags...)...).exits(0)
}

func TestAUserAndAPassword(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	g.demand(annOnly)
	g.admits(map[string]string{"user": "ann", "password": secret + "-word"})
	g.refuses("asks for credentials")
	g.refuses("refuses these credentials", "--user", "ann", "--password", secret+"-wrong")
	g.refuses("--password needs --user", "--password", secret+"-word")
	// The servers are tried in a random order.
	for range 3 {
		g.refuses("refuses these credentials", "--token", secret, "--server", urlOf(freeAddress(t), g.addresses[0], freeAddress(t)))
	}
}

func TestAToken(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	g.demand("authorization {token: " + secret + "-token}")
	g.admits(map[string]string{"token": secret + "-token"})
	g.with(nil, "riffle", "status", "--user", secret+"-token").exits(0)
	g.refuses("refuses these credentials", "--token", secret+"-wrong")
}

func TestAnNKey(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	known, unknown := g.nkey(nkeys.PrefixByteUser), g.nkey(nkeys.PrefixByteUser)
	g.secrets = append(g.secrets, known.seed, unknown.seed)
	g.demand("authorization {users: [{nkey: " + known.public + "}]}")
	g.admits(map[string]string{"nkey": g.write("known.nk", known.seed)})
	g.refuses("refuses these credentials", "--nkey", g.write("unknown.nk", unknown.seed))
	g.refuses("--nkey takes the name of a file", "--nkey", known.seed)
	g.refuses("a seed alone goes with --nkey", "--creds", "known.nk")
	g.refuses("missing.nk: no such file", "--nkey", "missing.nk")
}

func TestACredentialsFile(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	config, account := g.operator()
	g.secrets = slices.Concat(g.creds("known.creds", account), g.creds("unknown.creds", g.nkey(nkeys.PrefixByteAccount)))
	g.demand(config)
	g.admits(map[string]string{"creds": "known.creds"})
	g.refuses("refuses these credentials", "--creds", "unknown.creds")
	g.refuses("--creds takes the name of a file", "--creds="+g.read("known.creds"))
	g.refuses("not both", "--creds", "known.creds", "--nkey", "known.creds")
}

func TestAClientCertificate(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	g.certify("own")
	g.certify("other")
	g.secrets = append(g.secrets, strings.Split(g.read("own.key"), "\n")[1])
	g.demand(ownTLS)
	g.admits(map[string]string{"tlscert": "own.crt", "tlskey": "own.key", "tlsca": "own.ca"})
	g.refuses("--tlsca names the authorities", "--tlscert", "own.crt", "--tlskey", "own.key", "--tlsca", "other.ca")
	g.refuses("give a client certificate", "--tlsca", "own.ca")
	g.refuses("give a client certificate", "--tlscert", "other.crt", "--tlskey", "other.key", "--tlsca", "own.ca")
	g.refuses("go together", "--tlscert", "own.crt")
	g.refuses("takes the name of a file", "--tlscert", "own.crt", "--tlskey="+g.read("own.key"))
	g.demand("")
	g.refuses("secure connection not available", "--tlsca", "own.ca")
}

func TestCredentialsInAnAddressAreNeverShown(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	g.demand(annOnly)
	at := "@" + g.addresses[0]
	g.with(nil, "riffle", "status", "--server", "nats://ann:"+secret+"-word"+at).exits(0)
	g.refuses("at "+g.addresses[0]+" refuses these credentials", "--server", "nats://ann:"+secret+at)
	for _, credentials := range []string{"ann:" + secret + ",x", "ann:" + secret + "%zz", "ann:" + secret + " x", g.addresses[0] + "/" + secret} {
		g.refuses("percent-escape", "--server", "nats://"+credentials+at)
	}
	down := freeAddress(t)
	g.with(nil, "mapnode", "--server", "nats://"+secret+"@"+down).says("no NATS server answers at " + down)
	g.with(g.selectContext(map[string]string{"url": "nats://" + secret + "@" + down}), "riffle", "status").says("no NATS server answers at " + down)
}

func TestFlagsReplaceAContextsCredentials(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	g.demand(annOnly)
	stale := g.write("stale.nk", g.nkey(nkeys.PrefixByteUser).seed)
	env := g.selectContext(map[string]string{"url": urlOf(g.addresses...), "nkey": stale})
	g.with(env, "riffle", "status").exits(1)
	g.with(append(env, "NATS_PASSWORD="+secret+"-wrong"), "riffle", "status", "--user", "ann", "--password", secret+"-word").exits(0)

	g.selectContext(map[string]string{"url": urlOf(freeAddress(t)), "user": "ann", "password": secret + "-word"})
	g.with(nil, "riffle", "status", "--context", "work").exits(0)
	g.refuses("asks for credentials", "--server", g.addresses[0])
	g.refuses(`unknown context "play"`, "--context", "play")
}

func TestCredentialsThatStopWorking(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	g.demand(annOnly)
	env := []string{"NATS_USER=ann", "NATS_PASSWORD=" + secret + "-word"}
	g.with(env, "riffle", "deploy", g.write("j.yaml", "steps: [{select: n}]")).exits(0)
	node, follower := g.with(env, "riffle", "serve", "--http", "off", "--server", g.addresses[0]), g.with(env, "riffle", "results", "j", "--follow")
	g.with(env, "producer", "j", "--live", g.write("in.jsonl", sumIn)).exits(0)
	eventually(t, "the rows are printed", func() bool { return follower.stdout.String() == sumIn })

	g.demand("authorization {user: ann, password: " + secret + "-new}")
	follower.exits(1)
	follower.says("refuses these credentials")
	node.says("refuses these credentials")

	g.demand(annOnly)
	g.with(env, "producer", "j", "in.jsonl", "--batch", "b").exits(0)
	same(t, "the batch", g.with(env, "riffle", "results", "j", "--batch", "b").exits(0), sumIn)
}

func TestServeAsksForWhatItIsGiven(t *testing.T) {
	t.Parallel()
	for _, login := range [][]string{{"--token", secret + "-token"}, {"--user", "ann", "--password", secret + "-word"}} {
		g := newGuarded(t)
		serve := g.with(nil, "riffle", append([]string{"serve", g.write("sum.yaml", sumJob), "--http", "off", "--listen", g.addresses[0]}, login...)...)
		serve.says("msg=ready")
		if strings.Contains(serve.stderr.String(), "WARN") {
			t.Errorf("serve opens with a warning:\n%s", serve.stderr.String())
		}
		g.refuses("asks for credentials")
		g.refuses("refuses these credentials", "--token", secret+"-wrong")
		g.with(nil, "producer", append([]string{"sum", g.write("in.jsonl", sumIn), "--batch", "b"}, login...)...).exits(0)
		same(t, "the batch", g.with(nil, "riffle", append([]string{"results", "sum", "--batch", "b"}, login...)...).exits(0), sumOut)
		serve.signal(syscall.SIGTERM)
		serve.exits(0)
	}
}

func TestServeStaysOnLoopbackUnlessTold(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	// No such port exists, so nothing listens, whatever serve decides.
	const anywhere, passed = "0.0.0.0:99999", `"99999" is not a port`
	for _, c := range []struct {
		env, flags string
		code       int
		want       string
	}{
		{"", "", 2, "would let other machines"},
		{"NATS_CREDS=a.creds", "", 2, "would let other machines"},
		{"", "--creds a.creds", 2, "run nats-server"},
		{"", "--user ann", 2, "--user and --password together"},
		{"NATS_TOKEN=" + secret, "--user ann --password " + secret, 2, "give both"},
		{"", "--token " + secret + " --http " + anywhere, 2, "the dashboard has no login"},
		{"NATS_TOKEN=" + secret, "", 1, passed},
		{"", "--user ann --password " + secret, 1, passed},
		{"", "--allow-unauthenticated", 1, passed},
	} {
		serve := g.with(strings.Fields(c.env), "riffle", strings.Fields("serve --http off --listen "+anywhere+" "+c.flags)...)
		serve.exits(c.code)
		serve.says(c.want)
	}
}
