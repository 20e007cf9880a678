#!/bin/sh
# Makes the certificates for nats/tls.conf. It needs openssl.
#
#   certificates.sh FOLDER HOST...
#
# Name each host name and IP address by which a client or a server reaches any of the servers.
# FOLDER gets an authority, ca.crt and ca.key, unless it has one, and always a new server.crt and
# server.key, which all the servers share. So running it again renews them, or adds a host.
set -eu
[ $# -ge 2 ] || { echo "usage: $0 FOLDER HOST..." >&2; exit 2; }
folder=$1
shift
names=''
for host; do
	case $host in
	'' | *[!A-Za-z0-9.:*_-]*) echo "'$host' is no host name or IP address" >&2; exit 2 ;;
	*:*) kind=IP ;;
	*[!0-9.]*) kind=DNS ;;
	*) kind=IP ;;
	esac
	names=${names:+$names,}$kind:$host
done
mkdir -p "$folder"
cd "$folder"
umask 077
trap 'rm -f openssl.cnf new.csr new.crt new.key' EXIT

cat >openssl.cnf <<END
[req]
distinguished_name = subject
[subject]
[authority]
basicConstraints = critical, CA:true, pathlen:0
keyUsage = critical, keyCertSign
subjectKeyIdentifier = hash
[server]
basicConstraints = critical, CA:false
keyUsage = critical, digitalSignature
authorityKeyIdentifier = keyid
# On a route, a server is also a client.
extendedKeyUsage = serverAuth, clientAuth
subjectAltName = $names
END

if [ ! -e ca.crt ]; then
	openssl ecparam -name prime256v1 -genkey -noout -out ca.key
	openssl req -config openssl.cnf -new -x509 -sha256 -extensions authority -key ca.key -subj '/CN=Riffle authority' -days 3650 -out ca.crt
fi
openssl ecparam -name prime256v1 -genkey -noout -out new.key
openssl req -config openssl.cnf -new -sha256 -key new.key -subj '/CN=Riffle NATS' -out new.csr
openssl x509 -req -in new.csr -sha256 -extfile openssl.cnf -extensions server -CA ca.crt -CAkey ca.key \
	-set_serial "0x$(openssl rand -hex 16)" -days 825 -out new.crt
mv new.key server.key
mv new.crt server.crt
chmod 644 ca.crt server.crt
