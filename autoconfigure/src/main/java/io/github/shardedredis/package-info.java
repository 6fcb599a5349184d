/**
 * Client-side Redis sharding for Spring Data Redis.
 */
@NullMarked
package io.github.shardedredis;

import org.jspecify.annotations.NullMarked;
