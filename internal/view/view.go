// Package view holds what package inspect answers with: the structs that -o json
// prints and that the commands and the screens draw. A fact that more than one of
// them shows is worked out here, once. Nothing here reaches a broker.
//
// Text in a view is as the broker wrote it. Whoever draws it makes it safe.
package view

import (
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/opt"
)

// Versioned is embedded first in every JSON result. Its zero value reads "version": 1.
type Versioned struct {
	Version jsonVersion `json:"version"`
}

type jsonVersion struct{}

func (jsonVersion) MarshalJSON() ([]byte, error) { return []byte("1"), nil }

// Fact is a labelled value. Each of its values takes a line.
type Fact struct {
	Label  string
	Values []string
}

// Facts are in the order in which they are shown.
type Facts []Fact

// Add appends a fact without its empty values, or nothing if all are empty.
func (f *Facts) Add(label string, values ...string) {
	if values = notEmpty(values); len(values) > 0 {
		*f = append(*f, Fact{label, values})
	}
}

// Join puts commas between the phrases that are not empty.
func Join(phrases ...string) string { return strings.Join(notEmpty(phrases), ", ") }

func notEmpty(texts []string) []string {
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" })
}

// If is text where the condition holds, and otherwise empty.
func If(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// UnlessZero is null in JSON for "" and its like.
func UnlessZero[T comparable](value T) opt.Opt[T] {
	var zero T
	return opt.Opt[T]{Value: value, Known: value != zero}
}
