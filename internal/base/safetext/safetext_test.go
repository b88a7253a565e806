package safetext

import "testing"

func TestHostileTextStaysText(t *testing.T) {
	for _, c := range [][2]string{
		{Terminal("a\x1b[2J\nb\u202ec\xff"), `a\x1b[2J\x0ab\u202ec` + "\ufffd"},
		{Markdown("<b>[x](y)|*"), `&lt;b&gt;\[x\](y)\|\*`},
		{Markdown("@team"), "@&#8288;team"},
		{Shell("GOGC=400"), "GOGC=400"},
		{Shell("a $(b) 'c'"), `'a $(b) '\''c'\'''`},
		{Shell(""), "''"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
