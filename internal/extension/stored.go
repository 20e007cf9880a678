package extension

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// Declarations are stored as this mark, their version, and JSON.
const (
	storedMark    = "\x00extensions"
	storedVersion = 1
)

// Encode returns the declarations of the set's extensions.
func (s Set) Encode() []byte {
	var declarations []Declaration
	for _, e := range s {
		declarations = append(declarations, e.Declaration)
	}
	text, _ := json.Marshal(declarations) // they have nothing that JSON cannot hold
	return append(append([]byte(storedMark), storedVersion), text...)
}

// Declared is the inverse of Encode, and takes nil for no extensions.
func Declared(encoded []byte) (declarations []Declaration, err error) {
	stored, marked := bytes.CutPrefix(encoded, []byte(storedMark))
	switch {
	case encoded == nil:
	case marked && len(stored) > 0 && stored[0] != storedVersion:
		return nil, fmt.Errorf("the job's extensions are stored in format version %d, and this Riffle reads %d; upgrade it", stored[0], storedVersion)
	case !marked || len(stored) == 0 || json.Unmarshal(stored[1:], &declarations) != nil:
		return nil, errors.New("the stored list of the job's extensions is damaged")
	}
	return declarations, nil
}
