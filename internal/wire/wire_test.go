package wire

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

const goldenFile = "testdata/version1.txt"

// Running jobs have these bytes in their streams. Once a version is released, a change needs a new one.
func TestVersion1KeepsItsBytes(t *testing.T) {
	text, err := os.ReadFile(goldenFile)
	if err != nil {
		t.Fatal(err)
	}
	golden := map[string][]byte{}
	for _, f := range txtar.Parse(text).Files {
		if golden[f.Name], err = hex.DecodeString(strings.Join(strings.Fields(string(f.Data)), "")); err != nil {
			t.Fatal(err)
		}
	}
	for _, s := range samples() {
		if !s.lossy && !bytes.Equal(s.encoded, golden[s.name]) {
			t.Errorf("a %s is now written as %x", s.name, s.encoded)
		}
		if got, err := s.decode(golden[s.name]); err != nil || !reflect.DeepEqual(got, s.value) {
			t.Errorf("a stored %s is read as %+v, %v", s.name, got, err)
		}
	}
}

// fill gives everything in v a value of its own.
func fill(v reflect.Value, count *int) {
	*count++
	switch {
	case v.Type() == reflect.TypeFor[Format]():
		// It is stored as the version.
	case v.CanInt():
		v.SetInt(int64(-*count))
	case v.CanUint():
		v.SetUint(uint64(*count%255 + 1))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.String:
		v.SetString(strings.Repeat("\xff", *count))
	case v.Type() == reflect.TypeFor[*Deployment]():
		// A deployment may hold others, so this must end.
		v.Set(reflect.ValueOf(&Deployment{Lanes: *count}))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), count)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(0), count)
		fill(v.Index(1), count)
	case v.Kind() == reflect.Map:
		key, element := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key, count)
		fill(element, count)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, element)
	default:
		for i := range v.NumField() {
			fill(v.Field(i), count)
		}
	}
}

// roundTrip checks the given values, an empty one, and one with every field set.
func roundTrip[T any](t *testing.T, values ...T) {
	t.Helper()
	var empty, full T
	fill(reflect.ValueOf(&full).Elem(), new(int))
	for _, want := range append(values, empty, full) {
		if got, err := Unmarshal[T](Marshal(Version, &want)); err != nil || !reflect.DeepEqual(got, &want) {
			t.Errorf("%+v came back as %+v, %v", want, got, err)
		}
	}
}

func TestEveryFieldComesBack(t *testing.T) {
	roundTrip(t, Commit{Lane: &Lane{}, Account: &Account{}, Sends: []Send{{}}})
	roundTrip(t, Checkpoint{Senders: []Sender{{}, {}}, Batches: []OpenBatch{{Tally: &Tally{}}}})
	roundTrip(t, Tally{Fields: []Fields{{}}, Findings: []Finding{{}}})
	roundTrip(t, Lease{Jobs: map[string][]Task{"a job with no tasks here": nil}})
	roundTrip[Deployment](t)
	roundTrip[Receipt](t)
	roundTrip[chunkHead](t)
}

func TestNewerVersionIsRefused(t *testing.T) {
	for _, s := range samples() {
		newest := byte(Version)
		s.encoded[0] = newest + 1
		want := fmt.Sprintf("in format %d, and this one reads up to %d; upgrade it", newest+1, newest)
		_, err := s.decode(s.encoded)
		if !errors.Is(err, ErrNewer) || errors.Is(err, ErrDamaged) || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%s: %v", s.name, err)
		}
	}
}

func TestTheVersionIsTheJobsAndNotTheWriters(t *testing.T) {
	for format := Format(1); format <= Version; format++ {
		d := (&Deployment{Format: format}).Encode()
		for _, stored := range [][]byte{d, EncodeIn(format, &Commit{}), EncodeIn(format, &Checkpoint{}), slices.Collect(Frames(format, nil, 1))[0]} {
			if Format(stored[0]) != format {
				t.Errorf("%x is written for a job in format %d", stored, format)
			}
		}
		if read, err := DecodeDeployment(d); err != nil || read.Format != format {
			t.Errorf("a job in format %d came back as %+v, %v", format, read, err)
		}
	}
	// Nodes and producers of every release read these.
	for _, stored := range [][]byte{Encode(&Lease{}), Encode(&Receipt{}), Encode(&Replay{}), Encode(&chunkHead{})} {
		if stored[0] != 1 {
			t.Errorf("%x is not of version 1", stored)
		}
	}
}

func TestUnknownFieldIsIgnored(t *testing.T) {
	if got, err := Decode[Receipt]([]byte("\x01\x82\xa3new\x91\x01\xa2of\x02")); err != nil || *got != (Receipt{Of: 2}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestDamageIsRefused(t *testing.T) {
	for _, s := range samples() {
		damaged := [][]byte{slices.Concat([]byte{0}, s.encoded[1:]), s.encoded[1:], []byte("\x01\xa1x")}
		counted := len(s.encoded)
		if s.open {
			counted = len(Encode(&chunkHead{}))
		} else {
			damaged = append(damaged, append(slices.Clone(s.encoded), 0))
		}
		for n := range counted {
			damaged = append(damaged, s.encoded[:n])
		}
		for _, data := range damaged {
			if _, err := s.decode(data); !errors.Is(err, ErrDamaged) {
				t.Errorf("%s %x: %v", s.name, data, err)
			}
		}
	}
}

func TestClaimedSizesAreNotBelieved(t *testing.T) {
	const huge = "\x7f\xff\xff\xff"
	for _, body := range []string{
		"\xdf" + huge, "\x81\xdb" + huge, "\x81\xa5sends\xdd" + huge, "\x81\xa5sends\x91\x81\xa1i\x91\xc6" + huge,
		"\x81\xa1?\xc9" + huge + "\x01", "\x81\xa1?" + strings.Repeat("\x91", 1<<20) + "\x00",
	} {
		data := []byte("\x01" + body)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Decode[Commit](data)
		runtime.ReadMemStats(&after)
		if !errors.Is(err, ErrDamaged) || after.TotalAlloc-before.TotalAlloc > 64<<10 {
			t.Errorf("%.20x: %v, after allocating %d bytes", body, err, after.TotalAlloc-before.TotalAlloc)
		}
	}
}

// rereads checks that data is refused for a known reason, or stands for a value that can be stored again.
func rereads[T any](t *testing.T, data []byte) {
	v, err := Unmarshal[T](data)
	if err == nil {
		if _, err := Unmarshal[T](Marshal(Version, v)); err != nil {
			t.Errorf("%+v cannot be read again: %v", v, err)
		}
	} else if v != nil || errors.Is(err, ErrDamaged) == errors.Is(err, ErrNewer) {
		t.Errorf("got %+v, %v", v, err)
	}
}

func FuzzDecode(f *testing.F) {
	for _, s := range samples() {
		f.Add(s.encoded)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		rereads[Commit](t, data)
		rereads[Checkpoint](t, data)
		rereads[Deployment](t, data)
		rereads[Tally](t, data)
		rereads[Lease](t, data)
		rereads[Receipt](t, data)
	})
}
