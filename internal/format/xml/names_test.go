package xml

import "testing"

func TestXMLNames(t *testing.T) {
	for name, want := range map[string]string{
		"repo.user-id": "repo.user-id", "pos_x": "pos_x", "größe": "größe", "北京": "北京", "e\u0301": "e\u0301",
		"unit price": "unit_x0020_price", "2026": "_x0032_026", "a:b": "a_x003A_b", "xmlns": "_x0078_mlns",
		"€": "_x20AC_", "😀": "_x1F600_", "\u0301": "_x0301_", "a\u00a0": "a_x00A0_",
		"": "_x_", "_x_": "_x005F_x_", "_x0020_": "_x005F_x0020_",
	} {
		if got := (nameSpeller{}).of(name); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
