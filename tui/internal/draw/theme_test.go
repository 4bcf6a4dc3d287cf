package draw

import "testing"

func TestEveryInkCanBeReadOnAWhitePage(t *testing.T) {
	for tone, ink := range inks {
		if r, g, b, _ := ink.light.RGBA(); (r+2*g+b)/4 > 0xb000 {
			t.Errorf("tone %d is too pale for a white page", tone)
		}
	}
}
