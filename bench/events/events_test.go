package events

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
)

func generate(t *testing.T, o Options) []string {
	t.Helper()
	var b bytes.Buffer
	if err := Write(&b, o); err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSuffix(b.String(), "\n"), "\n")
}

func TestBothFormatsHoldTheSameEventsNearTheirTime(t *testing.T) {
	const count, gap = 2000, 250 * time.Millisecond
	jsonl := generate(t, Options{Count: count, Format: JSONL, Gap: gap})
	csv := generate(t, Options{Count: count, Format: CSV, Gap: gap})
	if len(jsonl) != count || len(csv) != count+1 || csv[0] != "ts,user,url,country,status,bytes,latency" {
		t.Fatalf("got %d and %d lines, under the header %q", len(jsonl), len(csv), csv[0])
	}
	clock := time.Date(2026, time.March, 1, 0, 0, 5, 0, time.UTC)
	failed := 0
	for i, line := range jsonl {
		var e struct {
			TS                 time.Time
			User, URL, Country string
			Status, Bytes      int
			Latency            json.Number
		}
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatal(err)
		}
		want := fmt.Sprintf("%s,%s,%s,%s,%d,%d,%s", e.TS.Format(timeLayout), e.User, e.URL, e.Country, e.Status, e.Bytes, e.Latency)
		if csv[i+1] != want {
			t.Fatalf("event %d is %s in CSV, and %s in JSON", i, csv[i+1], line)
		}
		if lag := clock.Sub(e.TS); lag < 0 || lag >= 3*time.Second {
			t.Fatalf("event %d lags by %v", i, lag)
		}
		clock = clock.Add(gap)
		if e.Status >= 400 {
			failed++
		}
	}
	if failed < count*17/100 || failed > count*23/100 {
		t.Errorf("%d of %d requests failed, want about a fifth", failed, count)
	}
}
