package record

import "testing"

func TestUnmetNamesEachFieldOnce(t *testing.T) {
	p := Projection{
		Fields: []Field{{[]string{"user-agent"}, 0}, {[]string{"user"}, 1}, {[]string{"repo", "name"}, 2}},
		Needs:  []Need{{0, 1}, {2}, {2}},
	}
	if got := p.Unmet(func(field int) bool { return field == 1 }); len(got) != 1 || got[0].Name() != "repo.name" {
		t.Errorf("got %v; want repo.name alone", got)
	}
}
