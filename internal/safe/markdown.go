package safe

import "strings"

// Code writes s as a Markdown code span on one line, which nothing in s can end.
func Code(s string) string {
	s = Line(s)
	if strings.TrimSpace(s) == "" { // An empty span is none.
		s = `"` + s + `"`
	}
	delimiter := backticksBeyond(s, 1)
	if strings.Trim(s, "` ") != s { // A renderer strips one space from each end.
		s = " " + s + " "
	}
	return delimiter + s + delimiter
}

// Fenced writes s as a Markdown code block, which nothing in s can end.
func Fenced(language, s string) string {
	fence := backticksBeyond(s, 3)
	return fence + language + "\n" + Block(s) + "\n" + fence
}

// backticksBeyond is a run of at least so many backticks that is longer than any in s.
func backticksBeyond(s string, least int) string {
	run := 0
	for _, b := range []byte(s) {
		run++
		if b != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}
