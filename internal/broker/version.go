package broker

import "fmt"

// Version is a RabbitMQ version such as "4.2.5"; "" is unknown.
type Version string

// AtLeast reports whether v is known to be this release or a later one.
func (v Version) AtLeast(major, minor int) bool {
	var gotMajor, gotMinor int
	if _, err := fmt.Sscanf(string(v), "%d.%d", &gotMajor, &gotMinor); err != nil {
		return false
	}
	return gotMajor > major || gotMajor == major && gotMinor >= minor
}

// NackIsFree reports whether a queue takes nacked messages back without
// counting a failed delivery, which is what a delivery limit is about.
func (v Version) NackIsFree() bool { return v.AtLeast(4, 3) }
