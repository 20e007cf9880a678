package broker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/synadia-io/orbit.go/natscontext"
)

// ErrUnreachable is in the error of a Connect that may succeed later.
var ErrUnreachable = errors.New("no NATS server answers")

// looksSecret matches a key that was given in place of its file's name.
var looksSecret = regexp.MustCompile(`\n|-----|S[A-Z2-7]{57}`)

// dial connects with the context's settings, the Options over those, and then the given ones.
// Its errors hold no secret.
func (o *Options) dial(own ...nats.Option) (nc *nats.Conn, settings natscontext.Settings, err error) {
	// final stays nil if no server was tried.
	var final *nats.Options
	options := slices.Concat([]nats.Option{o.identify, o.secure}, own, []nats.Option{func(all *nats.Options) error {
		if o.Server != "" {
			all.Servers = strings.FieldsFunc(o.Server, func(r rune) bool { return r == ',' || r == ' ' })
		}
		if err := checkAddresses(all.Servers); err != nil {
			return err
		}
		final = all
		return nil
	}})
	if o.Server != "" && o.Context == "" {
		// The selected context's secrets are not for another server.
		nc, err = nats.Connect(o.Server, options...)
	} else {
		nc, settings, err = natscontext.Connect(o.Context, options...)
	}
	if err == nil || final == nil {
		return nc, settings, err
	}
	// Of several servers the library reports on the last, and one that is down hides another's refusal.
	for i := 0; isAbsence(err) && len(final.Servers) > 1 && i < len(final.Servers); i++ {
		alone := *final
		alone.Servers = final.Servers[i : i+1]
		if probe, refusal := alone.Connect(); refusal != nil {
			err = refusal
		} else {
			probe.Close()
		}
	}
	return nil, settings, connectError(final, err)
}

// identify replaces all of a context's credentials, if the Options have any.
func (o *Options) identify(all *nats.Options) error {
	if o.User+o.Token+o.Creds+o.NKey != "" {
		all.User, all.Password, all.Token, all.Nkey, all.UserJWT, all.SignatureCB = o.User, "", o.Token, "", nil, nil
	}
	switch {
	case o.Password != "" && all.User == "":
		return errors.New("--password needs --user")
	case o.Password != "":
		all.Password = o.Password
	case o.User != "" && o.Token == "":
		// The nats tool takes a user with no password for a token.
		all.Token = o.User
	}
	if o.InboxPrefix != "" && nats.CustomInboxPrefix(o.InboxPrefix)(all) != nil {
		return fmt.Errorf("--inbox-prefix is a subject with no wildcard, such as _INBOX.reader, and %q is not", o.InboxPrefix)
	}
	switch {
	case o.Creds != "" && o.NKey != "":
		return errors.New("give --creds or --nkey, not both")
	case o.Creds != "":
		// The library would send any other file, such as a seed, to the server.
		if text, err := os.ReadFile(o.Creds); err != nil {
			return fileError("--creds", o.Creds, err)
		} else if !bytes.Contains(text, []byte("USER JWT")) {
			return fmt.Errorf("--creds: %s holds no user's JWT; a seed alone goes with --nkey", o.Creds)
		}
		return nats.UserCredentials(o.Creds)(all)
	case o.NKey != "":
		sign, err := nats.NkeyOptionFromSeed(o.NKey)
		if err != nil {
			return fileError("--nkey", o.NKey, err)
		}
		return sign(all)
	}
	return nil
}

func (o *Options) secure(all *nats.Options) error {
	if (o.TLSCert == "") != (o.TLSKey == "") {
		return errors.New("--tlscert and --tlskey go together")
	}
	if o.TLSCert != "" {
		if err := nats.ClientCert(o.TLSCert, o.TLSKey)(all); err != nil {
			return fileError("--tlscert or --tlskey", o.TLSCert+o.TLSKey, err)
		}
	}
	if o.TLSAuthority != "" {
		if err := nats.RootCAs(o.TLSAuthority)(all); err != nil {
			return fileError("--tlsca", o.TLSAuthority, err)
		}
	}
	return nil
}

func fileError(flag, path string, err error) error {
	if looksSecret.MatchString(path) {
		return fmt.Errorf("%s takes the name of a file, not what is in it", flag)
	}
	return fmt.Errorf("%s: %w", flag, err)
}

// checkAddresses refuses what the library would repeat in an error, or look up as a host, though it may be part of a secret.
func checkAddresses(servers []string) error {
	for _, server := range servers {
		if !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		u, err := url.Parse(server)
		switch {
		case err == nil && u.Host != "" && (u.User != nil || !strings.Contains(server, "@")):
		case strings.Contains(strings.Join(servers, ""), "@"):
			return errors.New("a server's address is malformed; percent-escape the credentials in it, or give them by --user and --password, or --token")
		default:
			return fmt.Errorf("%s is not the address of a server, such as nats://127.0.0.1:4222", server)
		}
	}
	return nil
}

// hosts returns addresses without all that could be credentials, which may have a comma in them.
func hosts(servers []string) string {
	var shown []string
	for i, server := range servers {
		if at := strings.LastIndexByte(server, '@'); at >= 0 || !strings.Contains(strings.Join(servers[i:], ""), "@") {
			shown = append(shown, server[at+1:])
		}
	}
	if shown == nil {
		return nats.DefaultURL
	}
	return strings.Join(shown, ", ")
}

// isAbsence tells a server that is not there from one that does not accept the connection.
func isAbsence(err error) bool {
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, nats.ErrNoServers) || network != nil && (network.Op == "dial" || network.Timeout()):
		return true
	case errors.Is(err, nats.ErrTLS) || network != nil && network.Op == "remote error":
		return false
	}
	return network != nil || errors.Is(err, io.EOF) || errors.Is(err, nats.ErrTimeout)
}

// isSilence reports whether a connection was made, and the server's greeting did not come.
func isSilence(err error) bool {
	network, _ := errors.AsType[*net.OpError](err)
	return network != nil && network.Op == "read" && network.Timeout()
}

func connectError(o *nats.Options, err error) error {
	where, text := hosts(o.Servers), err.Error()
	hasCredentials := o.User+o.Token+o.Nkey != "" || o.UserJWT != nil || o.TLSCertCB != nil || strings.Contains(strings.Join(o.Servers, ""), "@")
	switch {
	case isSilence(err):
		return fmt.Errorf("%w at %s: something takes the connection and says nothing, as a server does that is paused or frozen", ErrUnreachable, where)
	case isAbsence(err):
		return fmt.Errorf("%w at %s; `riffle serve` starts one, and --server names another", ErrUnreachable, where)
	case isBadCredentials(err) && hasCredentials:
		return fmt.Errorf("the server at %s refuses these credentials (%w)", where, err)
	case isBadCredentials(err):
		return fmt.Errorf("the server at %s asks for credentials; give --creds, --nkey, --token, or --user and --password", where)
	case strings.Contains(text, "failed to verify certificate"):
		return fmt.Errorf("cannot trust the server at %s (%w); --tlsca names the authorities to trust", where, err)
	case strings.Contains(text, "remote error: tls") || strings.Contains(text, "after TLS handshake"):
		return fmt.Errorf("the server at %s ended the TLS handshake (%w); --tlscert and --tlskey give a client certificate that it trusts", where, err)
	}
	return fmt.Errorf("cannot connect to %s: %w", where, err)
}

func isBadCredentials(err error) bool {
	return errors.Is(err, nats.ErrAuthorization) || errors.Is(err, nats.ErrAuthExpired) ||
		errors.Is(err, nats.ErrAuthRevoked) || errors.Is(err, nats.ErrAccountAuthExpired)
}

// Await is Connect that waits for a server that is down. It calls waiting once, if it has to.
func Await(ctx context.Context, o Options, waiting func(cause error)) (*Conn, error) {
	for first := true; ; first = false {
		conn, err := Connect(o)
		if !errors.Is(err, ErrUnreachable) {
			return conn, err
		}
		if first {
			waiting(err)
		}
		if err := Sleep(ctx, retryWait); err != nil {
			return nil, err
		}
	}
}
