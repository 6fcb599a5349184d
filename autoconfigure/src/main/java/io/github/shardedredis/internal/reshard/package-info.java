/**
 * The fence and the sweep of a reshard, and the instance that drives them.
 */
@NullMarked
package io.github.shardedredis.internal.reshard;

import org.jspecify.annotations.NullMarked;
