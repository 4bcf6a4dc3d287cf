package draw

import (
	"regexp"
	"slices"
)

// Highlight changes to the tone Found whatever text a pattern matches.
func Highlight(l Line, pattern *regexp.Regexp) Line {
	const most = 1000 // in one line; wrapping takes time for each span
	places := pattern.FindAllStringIndex(l.String(), most)
	if places == nil {
		return l
	}
	var out Line
	start := 0
	for _, s := range l {
		if s.text == "" {
			out = append(out, s)
		}
		for s.text != "" {
			for len(places) > 0 && places[0][1] <= start {
				places = places[1:]
			}
			piece := s
			if len(places) > 0 && places[0][0] <= start {
				piece = span{s.text[:min(places[0][1]-start, len(s.text))], Found}
			} else if len(places) > 0 {
				piece.text = s.text[:min(places[0][0]-start, len(s.text))]
			}
			out = append(out, piece)
			s.text, start = s.text[len(piece.text):], start+len(piece.text)
		}
	}
	return out
}

// HasFound reports whether any of l is highlighted, and whether its end is.
func (l Line) HasFound() (anywhere, atEnd bool) {
	anywhere = slices.ContainsFunc(l, func(s span) bool { return s.tone == Found })
	return anywhere, anywhere && l[len(l)-1].tone == Found
}
