package io.github.shardedredis.sample;

import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;

/**
 * Shows a product with its cached quote, and counts the visit.
 */
@RestController
class ProductController {

	private final Visits visits;

	private final Quotes quotes;

	ProductController(Visits visits, Quotes quotes) {
		this.visits = visits;
		this.quotes = quotes;
	}

	@GetMapping("/products/{name}")
	Product show(@PathVariable String name) {
		return new Product(name, this.quotes.quote(name), this.visits.count(name));
	}

	record Product(String name, Quotes.Quote quote, long visits) {
	}

}
