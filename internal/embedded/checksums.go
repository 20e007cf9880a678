package embedded

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/minio/highwayhash"
	"github.com/nats-io/nats-server/v2/server"
)

// MendChecksums takes the JetStream folder of a server that is down, and finishes each change of settings that was cut off.
//
// The server replaces the settings of a stream or a consumer, and then their checksum. If it dies or runs out of room
// between the two, it passes over that stream from then on, with all of its messages.
func MendChecksums(folder string) error {
	store := storeFolder(folder)
	streams, err := store.streams()
	for _, stream := range streams {
		name, consumersFolder := filepath.Base(stream), filepath.Join(store.path(stream), "obs")
		consumers, failure := os.ReadDir(consumersFolder)
		err = errors.Join(err, unlessGone(failure), mendChecksum(store.path(stream), name))
		for _, consumer := range consumers {
			if consumer.IsDir() {
				err = errors.Join(err, mendChecksum(filepath.Join(consumersFolder, consumer.Name()), name+"/"+consumer.Name()))
			}
		}
	}
	return err
}

// mendChecksum takes the name that the checksum is keyed with. It leaves settings that are damaged to the server.
func mendChecksum(folder, name string) error {
	settings, err := os.ReadFile(filepath.Join(folder, server.JetStreamMetaFile))
	if err != nil || !json.Valid(settings) {
		return unlessGone(err)
	}
	key := sha256.Sum256([]byte(name))
	hash, err := highwayhash.New64(key[:])
	if err != nil {
		return err
	}
	hash.Write(settings)
	path, want := filepath.Join(folder, server.JetStreamMetaFileSum), hex.EncodeToString(hash.Sum(nil))
	if got, err := os.ReadFile(path); unlessGone(err) != nil || string(got) == want {
		return err
	}
	return os.WriteFile(path, []byte(want), 0o600)
}
