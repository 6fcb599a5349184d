/**
 * One shard's connections: auto-pipelining, pools, deadlines and the breaker. Not API.
 */
@NullMarked
package io.github.shardedredis.shard.internal;

import org.jspecify.annotations.NullMarked;
