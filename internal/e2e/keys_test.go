//go:build unix

package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"
)

// nkey is a key pair as text.
type nkey struct {
	nkeys.KeyPair
	public, seed string
}

func (b *bed) nkey(kind nkeys.PrefixByte) nkey {
	b.t.Helper()
	pair, err := nkeys.CreatePair(kind)
	b.check(err)
	public, err := pair.PublicKey()
	b.check(err)
	seed, err := pair.Seed()
	b.check(err)
	return nkey{pair, public, string(seed)}
}

func (b *bed) sign(claims jwt.Claims, signer nkey) string {
	b.t.Helper()
	token, err := claims.Encode(signer)
	b.check(err)
	return token
}

// operator returns the configuration of a server that trusts a new operator, and its account that has JetStream.
func (b *bed) operator() (config string, account nkey) {
	operator, system, account := b.nkey(nkeys.PrefixByteOperator), b.nkey(nkeys.PrefixByteAccount), b.nkey(nkeys.PrefixByteAccount)
	claims := jwt.NewAccountClaims(account.public)
	claims.Limits.DiskStorage, claims.Limits.MemoryStorage = jwt.NoLimit, jwt.NoLimit
	return fmt.Sprintf("operator: %s\nsystem_account: %s\nresolver: MEMORY\nresolver_preload {%[2]s: %s, %s: %s}\n",
		b.sign(jwt.NewOperatorClaims(operator.public), operator),
		system.public, b.sign(jwt.NewAccountClaims(system.public), operator), account.public, b.sign(claims, operator)), account
}

// creds writes the credentials file of a new user, and returns its secrets.
func (b *bed) creds(name string, account nkey) (secrets []string) {
	user := b.nkey(nkeys.PrefixByteUser)
	token := b.sign(jwt.NewUserClaims(user.public), account)
	text, err := jwt.FormatUserConfig(token, []byte(user.seed))
	b.check(err)
	b.write(name, string(text))
	return []string{user.seed, token}
}

// certify writes an authority's NAME.ca, and NAME.crt and NAME.key, which suit a server on loopback and a client.
func (b *bed) certify(name string) {
	b.t.Helper()
	write := func(extension, kind string, der []byte, err error) {
		b.check(err)
		b.write(name+extension, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	authorityPublic, authorityKey, err := ed25519.GenerateKey(nil)
	b.check(err)
	public, key, err := ed25519.GenerateKey(nil)
	b.check(err)
	until := time.Now().Add(time.Hour)
	authority := &x509.Certificate{Subject: pkix.Name{CommonName: name + " authority"}, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: until, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der, err := x509.CreateCertificate(rand.Reader, authority, authority, authorityPublic, authorityKey)
	write(".ca", "CERTIFICATE", der, err)
	der, err = x509.CreateCertificate(rand.Reader, leaf, authority, public, authorityKey)
	write(".crt", "CERTIFICATE", der, err)
	der, err = x509.MarshalPKCS8PrivateKey(key)
	write(".key", "PRIVATE KEY", der, err)
}
