/* Built twice, with two values of NAME, so that one address holds two functions in turn. */
void NAME(void);
void entry(void);

void NAME(void)
{
}

void entry(void)
{
    NAME();
}
