// Command genevents writes seeded web events to standard output, the same ones every time.
package main

import (
	"flag"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/riffle/riffle/bench/events"
)

func main() {
	format := events.JSONL
	flag.Func("format", "jsonl (the default) or csv", func(s string) (err error) {
		format, err = events.ParseFormat(s)
		return err
	})
	gapMillis := flag.Uint("gap-ms", 1, "milliseconds between events")
	now := flag.Bool("now", false, "start at the present time")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: genevents [flags] COUNT")
		flag.PrintDefaults()
	}
	flag.Parse()
	count, err := strconv.Atoi(flag.Arg(0))
	if err != nil || count < 0 || flag.NArg() != 1 {
		flag.Usage()
		os.Exit(2)
	}
	options := events.Options{Count: count, Format: format, Gap: time.Duration(*gapMillis) * time.Millisecond}
	if *now {
		options.Start = time.Now()
	}
	if err := events.Write(os.Stdout, options); err != nil {
		fmt.Fprintln(os.Stderr, "genevents:", err)
		os.Exit(1)
	}
}
