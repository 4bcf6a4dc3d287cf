package topology

import (
	"slices"
	"strings"
)

// key is a routing key or, when wild, every key that a topic pattern matches.
type key struct {
	text string
	wild bool
	// unlikely marks the name of a queue that has bindings: it may be published to by name, but nothing says so.
	unlikely bool
}

var anyKey = key{text: "#", wild: true}

// within is what is known of a key once it has matched a binding.
func (k key) within(binding key) key {
	if k == anyKey || k.wild && !binding.wild {
		return binding
	}
	return k
}

// words splits a key or a pattern. The empty one has no words; "a." has two.
func words(s string) []string {
	if s == "" {
		return nil
	}
	return strings.Split(s, ".")
}

// IsPattern reports whether a topic exchange would read a wildcard in a binding key.
func IsPattern(pattern string) bool {
	return slices.ContainsFunc(words(pattern), func(w string) bool { return w == "*" || w == "#" })
}

// trie holds the binding keys of one exchange, a word a level.
type trie struct {
	literal    map[string]*trie
	star, hash *trie
	repeats    bool          // this is some node's hash: it takes any number of words
	group      *bindingGroup // of the bindings that end here, or nil
}

func (n *trie) add(k key, binding int) {
	for _, word := range words(k.text) {
		switch {
		case k.wild && word == "*":
			if n.star == nil {
				n.star = &trie{}
			}
			n = n.star
		case k.wild && word == "#":
			if n.hash == nil {
				n.hash = &trie{repeats: true}
			}
			n = n.hash
		default:
			if n.literal == nil {
				n.literal = map[string]*trie{}
			}
			if n.literal[word] == nil {
				n.literal[word] = &trie{}
			}
			n = n.literal[word]
		}
	}
	if n.group == nil {
		n.group = &bindingGroup{key: k}
	}
	n.group.bindings = append(n.group.bindings, binding)
}

// match returns the groups of bindings that match the key or, if it is wild, some key
// that it stands for. Each pair of node and word is visited once, so repeated
// "#" cannot make the time explode.
func (n *trie) match(k key) (found []*bindingGroup, work int) {
	type state struct {
		node *trie
		at   int
	}
	var (
		seen  = map[state]bool{}
		parts = words(k.text)
		visit func(*trie, int)
	)
	visit = func(n *trie, at int) {
		if n == nil || seen[state{n, at}] {
			return
		}
		seen[state{n, at}] = true
		visit(n.hash, at)
		if at == len(parts) {
			if n.group != nil {
				found = append(found, n.group)
			}
			return
		}
		word, next := parts[at], at+1
		if n.repeats {
			visit(n, next)
		}
		if k.wild && word == "#" {
			visit(n, next)
			next = at
		}
		visit(n.star, next)
		if !k.wild || word != "*" && word != "#" {
			visit(n.literal[word], next)
			return
		}
		for _, child := range n.literal {
			visit(child, next)
		}
	}
	visit(n, 0)
	slices.SortFunc(found, func(a, b *bindingGroup) int { return a.bindings[0] - b.bindings[0] })
	return found, len(seen)
}

// Pattern returns the test that a topic exchange makes of routing keys for one binding.
func Pattern(pattern string) func(routingKey string) bool {
	var one trie
	one.add(key{text: pattern, wild: IsPattern(pattern)}, 0)
	return func(routingKey string) bool {
		found, _ := one.match(key{text: routingKey})
		return len(found) > 0
	}
}
