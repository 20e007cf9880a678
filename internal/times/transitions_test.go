package times

import (
	"io/fs"
	"testing"
	"time"
)

func TestListingTransitionsChangesNoZone(t *testing.T) {
	files, err := zoneFiles()
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files.File {
		rules, _ := fs.ReadFile(files, file.Name)
		plain, err := time.LoadLocationFromTZData(file.Name, rules)
		if err != nil {
			t.Fatal(err)
		}
		listed, err := loadNamedZone(file.Name)
		if err != nil {
			t.Fatal(err)
		}
		for at := time.Date(1800, 1, 1, 0, 0, 0, 0, plain); at.Year() < 2110; at = at.AddDate(0, 5, 0) {
			start, _ := at.ZoneBounds()
			for _, probe := range []time.Time{at, start.In(plain), start.Add(-1).In(plain)} {
				if got, want := localTypeAt(probe.In(listed)), localTypeAt(probe); got != want {
					t.Fatalf("%s at %v has %v; want %v", file.Name, probe, got, want)
				}
			}
		}
	}
}

func BenchmarkZoneOffset(b *testing.B) {
	zone := mustParser(b, "", "Europe/Berlin").zone
	for b.Loop() {
		offsetAt(1.6e9, zone)
	}
}
