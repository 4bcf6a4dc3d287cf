package framework

import (
	"slices"
	"strings"
)

// Records reports whether a header is one in which the failure was recorded, as opposed to one that the message had
// before it failed.
func (f Failure) Records(header string) bool {
	return generic.records(header) || f.parkedBy != nil && f.parkedBy.records(header)
}

func (fw *framework) records(header string) bool {
	matches := func(pattern string) bool {
		prefix, wild := strings.CutSuffix(pattern, "*")
		return header == pattern || wild && strings.HasPrefix(header, prefix)
	}
	for _, fields := range [...][]field{fw.origin, fw.errorType, fw.errorText, fw.stack, fw.retries, fw.at} {
		if slices.ContainsFunc(fields, func(at field) bool { return at.header == header && header != "" }) {
			return true
		}
	}
	return slices.ContainsFunc(fw.counters, matches) ||
		slices.ContainsFunc(fw.remove, matches) && !slices.Contains(fw.keep, header)
}
