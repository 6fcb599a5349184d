/**
 * Audits, plans and drives a change of layout.
 */
@NullMarked
package io.github.shardedredis.reshard;

import org.jspecify.annotations.NullMarked;
