package main

func Example() {
	main()
	// Unordered output:
	// the 2
	// mill 1
	// race 1
}
