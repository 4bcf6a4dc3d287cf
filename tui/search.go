package tui

import (
	"slices"
	"strings"
)

// words is a search: every word must occur, in any case.
type words []string

func searchWords(text string) words { return strings.Fields(strings.ToLower(text)) }

func (w words) in(texts ...string) bool {
	for _, word := range w {
		if !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), word) }) {
			return false
		}
	}
	return true
}

// search is the filter of a list that is rebuilt from live data.
type search struct {
	text    string
	words   words
	changed func()
}

func (s *search) filter() string { return s.text }

func (s *search) setFilter(text string) error {
	s.text, s.words = text, searchWords(text)
	s.changed()
	return nil
}
