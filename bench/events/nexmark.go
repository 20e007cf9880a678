package events

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"time"
)

// The shape of the Nexmark suite's data. Of each 50 events one is a person, three are auctions and the rest are bids.
const (
	nexmarkRound, auctionsInRound = 50, 3
	// Bids and auctions name one of the latest auctions or people, or one that is about to come.
	openAuctions, activePeople, idLead = 100, 1000, 10
	// The first of each so many auctions and people is hot.
	hotEvery = 100
	// nexmarkGap makes 10,000 events a second.
	nexmarkGap = 100 * time.Microsecond
)

type nexmark struct {
	*rand.Rand
	persons, auctions, bids *bufio.Writer
	// person and auction are the last IDs.
	person, auction int
	now             time.Time
}

// WriteNexmark writes the events of an auction site as JSON Lines, in order of time. The last three are a day later than
// the others, and change the answer of every query: a person, an auction of that person's, and a bid on it.
func WriteNexmark(persons, auctions, bids io.Writer, count int) error {
	n := &nexmark{Rand: rand.New(rand.NewPCG(seed, seed)), now: time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC),
		persons: bufio.NewWriter(persons), auctions: bufio.NewWriter(auctions), bids: bufio.NewWriter(bids)}
	for i := range count - 3 {
		switch place := i % nexmarkRound; {
		case place == 0:
			n.writePerson(n.pick("AZ", "CA", "ID", "OR", "WA", "WY"))
		case place <= auctionsInRound:
			n.writeAuction(n.anyOf(n.person, activePeople, 4), 10+n.IntN(5))
		default:
			n.writeBid(n.anyOf(n.auction, openAuctions, 2))
		}
		n.now = n.now.Add(nexmarkGap)
	}
	n.now = n.now.Add(24 * time.Hour)
	n.writePerson("OR")
	n.writeAuction(n.person, 10)
	n.writeBid(n.auction)
	return errors.Join(n.persons.Flush(), n.auctions.Flush(), n.bids.Flush())
}

func (n *nexmark) pick(choices ...string) string { return choices[n.IntN(len(choices))] }

// anyOf returns one of the latest IDs once in so many times, and otherwise the hot one.
func (n *nexmark) anyOf(last, latest, times int) int {
	if n.IntN(times) > 0 {
		return last / hotEvery * hotEvery
	}
	first := max(last-latest, 0)
	return first + n.IntN(last-first+1+idLead)
}

func (n *nexmark) letters(count int) []byte {
	text := make([]byte, count)
	for i := range text {
		text[i] = 'a' + byte(n.IntN(26))
	}
	return text
}

func (n *nexmark) price() int { return int(math.Round(100 * math.Pow(10, 6*n.Float64()))) }

func (n *nexmark) time(after time.Duration) string { return n.now.Add(after).Format(timeLayout) }

// The writers keep their errors for Flush. The field extra brings the values to 200, 500 and 100 bytes.

func (n *nexmark) writePerson(state string) {
	n.person++
	_, _ = fmt.Fprintf(n.persons, `{"id":%d,"name":"%s %s","email_address":"%s@%s.com","credit_card":"%016d","city":"%s","state":"%s","date_time":"%s","extra":"%s"}`+"\n",
		n.person, n.pick("Ada", "Ben", "Cleo", "Dev", "Eli"), n.pick("Moss", "Nair", "Ortiz", "Park"), n.letters(7), n.letters(5), n.Int64N(1e16),
		n.pick("Boise", "Bend", "Kent", "Phoenix", "Redmond"), state, n.time(0), n.letters(130))
}

func (n *nexmark) writeAuction(seller, category int) {
	const meanLife = openAuctions * nexmarkRound / auctionsInRound * nexmarkGap
	n.auction++
	first := n.price()
	_, _ = fmt.Fprintf(n.auctions, `{"id":%d,"item_name":"%s","description":"%s","initial_bid":%d,"reserve":%d,"date_time":"%s","expires":"%s","seller":%d,"category":%d,"extra":"%s"}`+"\n",
		n.auction, n.letters(12), n.letters(50), first, first+n.price(), n.time(0), n.time(time.Millisecond+time.Duration(n.Int64N(int64(2*meanLife)))),
		seller, category, n.letters(380))
}

func (n *nexmark) writeBid(auction int) {
	channel := n.pick("Apple", "Baidu", "Facebook", "Google")
	if n.IntN(2) == 0 {
		channel = fmt.Sprint("channel-", n.IntN(10_000))
	}
	_, _ = fmt.Fprintf(n.bids, `{"auction":%d,"bidder":%d,"price":%d,"channel":"%s","url":"https://shop.example/%s/%s/%s/item?query=1","date_time":"%s","extra":"%s"}`+"\n",
		auction, n.anyOf(n.person, activePeople, 4), n.price(), channel, n.letters(4), n.letters(4), n.letters(4), n.time(0), n.letters(68))
}
