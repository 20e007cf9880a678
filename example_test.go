package riffle_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"log"
	"math"
	"net/netip"
	"strings"
	"time"

	"github.com/riffle/riffle"
)

// show runs a job and prints its rows and its rejects.
func show(job, records string, extensions ...riffle.Extension) {
	batch := riffle.Batch{Job: job, Input: strings.NewReader(records), Extensions: extensions}
	for row, err := range riffle.Run[map[string]any](context.Background(), batch) {
		if err != nil {
			fmt.Println(err)
		} else {
			fmt.Println(row)
		}
	}
}

// This program has all of Riffle's commands, and its jobs can call is_private.
func ExampleMain() {
	riffle.Main(riffle.Function("is_private", func(ip netip.Addr) (bool, error) { return ip.IsPrivate(), nil }))
}

func ExampleRun() {
	type count struct {
		Word string `json:"word"`
		N    int    `json:"n"`
	}
	batch := riffle.Batch{
		Job: `
input: {format: text}
steps:
  - explode: {word: words(line)}
  - aggregate: {by: word, values: {n: count()}}
  - top: {n: 2, order: n desc}`,
		Input: strings.NewReader("row row row your boat\nyour oars"),
	}
	for row, err := range riffle.Run[count](context.Background(), batch) {
		if reject, ok := errors.AsType[*riffle.Reject](err); ok {
			log.Print(reject)
			continue
		} else if err != nil {
			log.Fatal(err)
		}
		fmt.Println(row.Word, row.N)
	}
	// Output:
	// row 3
	// your 2
}

func ExampleFunction() {
	inNetwork := riffle.Function("in_network", func(args struct {
		IP      netip.Addr
		Network netip.Prefix
	}) (bool, error) {
		return args.Network.Contains(args.IP), nil
	})
	show(`steps: {filter: 'in_network(ip, "192.0.2.0/24")'}`, `{"ip": "192.0.2.7"}
{"ip": "198.51.100.1"}
{"ip": "nowhere"}`, inNetwork)
	// Output:
	// stdin:3: in_network: argument 1: ParseAddr("nowhere"): unable to parse IP
	// map[ip:192.0.2.7]
}

func ExampleMap() {
	type stay struct {
		Guest  string    `json:"guest"`
		From   time.Time `json:"from"`
		Nights int       `json:"nights"`
	}
	type night struct {
		Guest string `json:"guest"`
		Date  string `json:"date"`
	}
	nights := riffle.Map("nights", func(s stay, emit func(night)) error {
		if s.Nights < 1 {
			return errors.New("a stay has at least one night")
		}
		for i := range s.Nights {
			emit(night{s.Guest, s.From.AddDate(0, 0, i).Format(time.DateOnly)})
		}
		return nil
	})
	show("input: {format: csv}\nsteps: {map: nights}", "guest,from,nights\nada,2026-02-28,2\nbo,2026-03-01,0", nights)
	// Output:
	// stdin:3: nights: a stay has at least one night
	// map[date:2026-02-28 guest:ada]
	// map[date:2026-03-01 guest:ada]
}

// flags is the bits that are set in any value.
type flags struct{ bits uint64 }

func newFlags() *flags { return new(flags) }

func (f *flags) Add(bits uint64) error   { f.bits |= bits; return nil }
func (f *flags) Merge(other *flags)      { f.bits |= other.bits }
func (f *flags) Result() (uint64, error) { return f.bits, nil }

func (f *flags) MarshalBinary() ([]byte, error) { return binary.Append(nil, binary.BigEndian, f.bits) }

func (f *flags) UnmarshalBinary(encoded []byte) error {
	_, err := binary.Decode(encoded, binary.BigEndian, &f.bits)
	return err
}

func ExampleAggregate() {
	show("input: {format: csv}\nsteps: {aggregate: {by: user, values: {rights: bit_or(grant)}}}",
		"user,grant\nada,1\nbo,2\nada,4\nada,1", riffle.Aggregate("bit_or", newFlags))
	// Output:
	// map[rights:5 user:ada]
	// map[rights:2 user:bo]
}

// floatSum rounds as it goes, so its result depends on the order.
type floatSum struct{ flags }

func (s *floatSum) Add(x float64) error {
	s.bits = math.Float64bits(math.Float64frombits(s.bits) + x)
	return nil
}
func (s *floatSum) Merge(other *floatSum)    { _ = s.Add(math.Float64frombits(other.bits)) }
func (s *floatSum) Result() (float64, error) { return math.Float64frombits(s.bits), nil }

func ExampleCheckAggregate() {
	fmt.Println(riffle.CheckAggregate(newFlags, []uint64{1, 2, 2, 12}))
	fmt.Println(riffle.CheckAggregate(func() *floatSum { return new(floatSum) }, []float64{0.1, 0.2, 0.3}))
	// Output:
	// <nil>
	// add(0.1, 0.2, 0.3) gives 0.6000000000000001, but add(0.2, 0.3, 0.1) gives 0.6
}

// The reducer reads each group twice: for its total, and then for each record's share of that.
func ExampleReducer() {
	type sale struct {
		Item   string `json:"item"`
		Amount int    `json:"amount"`
	}
	type share struct {
		Item    string `json:"item"`
		Percent int    `json:"percent"`
	}
	shares := riffle.Reducer("shares", func(sales iter.Seq[sale], emit func(share)) error {
		total := 0
		for s := range sales {
			total += s.Amount
		}
		for s := range sales {
			emit(share{s.Item, 100 * s.Amount / total})
		}
		return nil
	})
	show("input: {format: csv}\nsteps: {reduce: {with: shares, by: shop, order: amount desc}}",
		"shop,item,amount\nquay,tea,10\nmill,bread,8\nquay,cake,30", shares)
	// Output:
	// map[item:bread percent:100 shop:mill]
	// map[item:cake percent:75 shop:quay]
	// map[item:tea percent:25 shop:quay]
}
