package widget

import (
	"slices"
	"strings"
)

// Words is a search: every word must occur, in any case.
type Words []string

// SearchWords splits what the user typed.
func SearchWords(text string) Words { return strings.Fields(strings.ToLower(text)) }

func (w Words) In(texts ...string) bool {
	for _, word := range w {
		if !slices.ContainsFunc(texts, func(text string) bool {
			return strings.Contains(strings.ToLower(text), word)
		}) {
			return false
		}
	}
	return true
}

// Search is the filter of a list that is rebuilt from live data.
type Search struct {
	Text    string
	Words   Words
	Changed func()
}

func (s *Search) Filter() string { return s.Text }

func (s *Search) SetFilter(text string) error {
	s.Text, s.Words = text, SearchWords(text)
	s.Changed()
	return nil
}
