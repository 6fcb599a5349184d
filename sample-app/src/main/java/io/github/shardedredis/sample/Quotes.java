package io.github.shardedredis.sample;

import java.io.Serializable;
import java.time.Instant;

import org.springframework.cache.annotation.Cacheable;
import org.springframework.stereotype.Service;

/**
 * A cached method. Spring's Redis cache spreads its entries over the shards unchanged.
 */
@Service
class Quotes {

	@Cacheable("quotes")
	Quote quote(String product) {
		// Stands for something slow, such as asking a supplier.
		return new Quote(100 * product.length(), Instant.now());
	}

	record Quote(int cents, Instant quotedAt) implements Serializable {
	}

}
