package state

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestKeysWithOneHashAreToldApart(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		var table Table
		known := map[string]Ref{}
		for range 400 {
			// Keys differ in their length or in one byte, and are followed by any others.
			size := random.IntN(40)
			key := bytes.Repeat([]byte{byte(random.Int())}, size+random.IntN(20))[:size]
			clear(key)
			if size > 0 {
				key[random.IntN(size)] = byte(random.IntN(2))
			}
			table.reserve(1)
			ref := table.visit(key, 7, true)
			if want, seen := known[string(key)]; seen && ref != want || !bytes.Equal(table.Key(ref), key) {
				t.Fatalf("%x finds the entry of %x", key, table.Key(ref))
			}
			known[string(key)] = ref
		}
	}
}
