package framework

func Names() (names []string) {
	for _, fw := range frameworks {
		names = append(names, fw.name)
	}
	return names
}
