/** What intake made of a notice. With `left`, its message stays on the queue for somebody else. */
export type NoticeOutcome = { is: 'accepted'; workflow: string } | { is: 'ignored' | 'rejected' | 'left'; why: string };
