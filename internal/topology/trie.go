package topology

import (
	"slices"
	"strings"
)

// key is a routing key or, when wild, every key that a topic pattern matches.
type key struct {
	text string
	wild bool
}

var anyKey = key{"#", true}

// words splits a key or a pattern. The empty one has no words; "a." has two.
func words(s string) []string {
	if s == "" {
		return nil
	}
	return strings.Split(s, ".")
}

func hasWildcard(pattern string) bool {
	return slices.ContainsFunc(words(pattern), func(w string) bool { return w == "*" || w == "#" })
}

// trie holds the binding keys of one direct or topic exchange, a word a level.
type trie struct {
	literal    map[string]*trie
	star, hash *trie
	repeats    bool  // this is some node's hash: it takes any number of words
	bindings   []int // positions among the exchange's bindings
}

func (t *Topology) buildTries() map[string]*trie {
	tries := map[string]*trie{}
	for _, e := range t.exchanges {
		if e.Type != "direct" && e.Type != "topic" {
			continue
		}
		tries[e.Name] = &trie{}
		for i, b := range t.from[e.Name] {
			tries[e.Name].add(key{b.Key, e.Type == "topic"}, i)
		}
	}
	return tries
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
	n.bindings = append(n.bindings, binding)
}

// match returns the bindings that match the key or, if it is wild, some key
// that it stands for. Each pair of node and word is visited once, so repeated
// "#" cannot make the time explode.
func (n *trie) match(k key) []int {
	type state struct {
		node *trie
		at   int
	}
	var (
		found []int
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
			found = append(found, n.bindings...)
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
	return found
}
