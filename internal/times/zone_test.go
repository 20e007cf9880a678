package times

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestLoadZone(t *testing.T) {
	for name, want := range map[string]int64{"": 0, "utc": 0, "Asia/Kolkata": 19800, "+02:00": 7200, "-0330": -12600, "+09": 32400} {
		if zone, err := LoadZone(name); err != nil || offsetAt(1e9, zone) != want {
			t.Errorf("%q gives %v, %v; want the offset %d", name, zone, err, want)
		}
	}
	for name, want := range map[string]string{
		"Local": "depend on the host", "localtime": "depend on the host",
		"Mars/Olympus": "unknown zone", "Europe": "unknown zone", "right/UTC": "unknown zone", "+24:00": "unknown zone", "+02:00x": "unknown zone",
	} {
		if _, err := LoadZone(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v; want %s", name, err, want)
		}
	}
}

func TestInZone(t *testing.T) {
	for _, c := range []struct{ zone, wall, want string }{
		{"Europe/Berlin", "2026-07-01 12:00:00", "2026-07-01T12:00:00+02:00"},
		{"Europe/Berlin", "2026-10-25 02:30:00", "2026-10-25T02:30:00+02:00"},
		{"Europe/Berlin", "2026-10-25 03:00:00", "2026-10-25T03:00:00+01:00"},
		{"Europe/Berlin", "2026-03-29 02:30:00", "2026-03-29T03:30:00+02:00"},
		{"America/New_York", "2026-11-01 01:30:00", "2026-11-01T01:30:00-04:00"},
		{"America/New_York", "2026-03-08 02:30:00", "2026-03-08T03:30:00-04:00"},
		{"America/Sao_Paulo", "2018-11-04 00:00:00", "2018-11-04T01:00:00-02:00"},
		{"Australia/Lord_Howe", "2026-04-05 01:45:00", "2026-04-05T01:45:00+11:00"},
		{"Pacific/Apia", "2011-12-30 00:00:00", "2011-12-31T00:00:00+14:00"},
	} {
		zone := mustParser(t, "", c.zone).zone
		w, err := time.Parse(time.DateTime, c.wall)
		if err != nil {
			t.Fatal(err)
		}
		if got := InZone(w.Year(), int(w.Month()), w.Day(), w.Hour(), w.Minute(), 0, 0, zone).Format(time.RFC3339); got != c.want {
			t.Errorf("%s in %s is %s; want %s", c.wall, c.zone, got, c.want)
		}
	}
}

func TestZonesIgnoreTheHost(t *testing.T) {
	files, err := zoneFiles()
	if err != nil {
		t.Fatal(err)
	}
	tokyo, err := fs.ReadFile(files, "Asia/Tokyo")
	if err != nil {
		t.Fatal(err)
	}
	host := t.TempDir()
	for _, name := range []string{"Iceland", "Atlantis"} {
		if err := os.WriteFile(filepath.Join(host, name), tokyo, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("ZONEINFO", host)
	if zone, err := LoadZone("Iceland"); err != nil || offsetAt(1e9, zone) != 0 {
		t.Errorf("Iceland follows the host's rules, or gives %v", err)
	}
	if _, err := LoadZone("Atlantis"); err == nil {
		t.Error("a zone that only the host has is known")
	}
}
