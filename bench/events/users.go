package events

import (
	"io"
	"math/rand/v2"
)

// WriteUsers writes a record for each of some users of Write's events, in no order.
func WriteUsers(w io.Writer, count int, format Format) error {
	random := rand.New(rand.NewPCG(seed, seed))
	users, plans := random.Perm(count), []string{"free", "plus", "team", "campus"}
	return table{
		header: "id,plan,home,age\n",
		csv:    "u%d,%s,%s,%d\n",
		json:   `{"id":"u%d","plan":"%s","home":"%s","age":%d}` + "\n",
	}.write(w, format, count, func(i int) []any {
		return []any{users[i], plans[random.IntN(len(plans))], country(random), 18 + random.IntN(60)}
	})
}
