package times

import (
	"archive/zip"
	_ "embed" // for zoneinfo
	"io/fs"
	"strings"
	"sync"
	"time"
)

//go:generate install -m 644 $GOROOT/lib/time/zoneinfo.zip .

// zoneinfo is the IANA database as Go ships it. time.LoadLocation would prefer the host's, even with
// time/tzdata, and nodes whose hosts differ would then disagree.
//
//go:embed zoneinfo.zip
var zoneinfo string

var zoneFiles = sync.OnceValues(func() (*zip.Reader, error) {
	return zip.NewReader(strings.NewReader(zoneinfo), int64(len(zoneinfo)))
})

func loadNamedZone(name string) (*time.Location, error) {
	files, err := zoneFiles()
	if err != nil {
		return nil, err
	}
	rules, err := fs.ReadFile(files, name)
	if err != nil {
		return nil, err
	}
	zone, err := time.LoadLocationFromTZData(name, rules)
	if err != nil {
		return nil, err
	}
	return time.LoadLocationFromTZData(name, listTransitions(zone, rules))
}
